#include "transforms/config.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

#include "base/text.h"
#include "transforms/pass.h"

namespace edgeinfer {
namespace {

static_assert(std::has_unique_object_representations_v<ei_transform_config>, "the struct has hidden padding");
static_assert(EI_MAX_RANK == kMaxRank);

constexpr std::array<size_t, 3> kSectionEnds = {offsetof(ei_transform_config, dim_override_count),
                                                offsetof(ei_transform_config, skip_count), sizeof(ei_transform_config)};

template <typename T>
bool IsZero(std::span<T> items) {
  const ByteSpan bytes = std::as_bytes(items);
  return std::all_of(bytes.begin(), bytes.end(), [](std::byte byte) { return byte == std::byte{0}; });
}

void CheckName(std::span<const char> name, bool may_be_empty = false) {
  const auto end = std::find(name.begin(), name.end(), '\0');
  Require(end != name.end(), "the name is not terminated within {} bytes", name.size());
  Require(IsZero(std::span(end, name.end())), "the bytes after the name are not zero");
  Require(may_be_empty || end != name.begin(), "the name is empty");
}

void Check(const ei_dim_override& entry) {
  Require(entry.kind <= EI_DIM_BY_DENOTATION, "kind {} is unknown", entry.kind);
  Require(entry.reserved == 0, "the reserved field is not zero");
  CheckName(entry.name);
  Require(entry.value >= 0, "the size {} of '{}' is negative", entry.value, entry.name);
}

void Check(const ei_input_shape& entry) {
  Require(entry.rank <= EI_MAX_RANK, "rank {} is above the limit of {}", entry.rank, EI_MAX_RANK);
  Require(entry.reserved == 0, "the reserved field is not zero");
  CheckName(entry.name, /*may_be_empty=*/true);
  Require(IsZero(std::span(entry.dims).subspan(entry.rank)), "the sizes past the rank are not zero");
  for (const int64_t size : entry.dims) Require(size >= -1, "the size {} is negative", size);
}

void Check(const ei_pass_name& entry) {
  CheckName(entry.name);
  FindPass(entry.name);
}

template <typename Entry, size_t kCapacity>
void CheckList(const char* field, const Entry (&entries)[kCapacity], uint32_t count) {
  Require(count <= kCapacity, "{} has room for {} entries, but its count is {}", field, kCapacity, count);
  Require(IsZero(std::span(entries).subspan(count)), "the entries of {} past its count are not zero", field);
  for (uint32_t i = 0; i < count; ++i) {
    InContext([&] { return fmt::format("{}[{}]", field, i); }, [&] { Check(entries[i]); });
  }
}

void Check(const ei_transform_config& config) {
  Require(config.level <= EI_LEVEL_NONE, "level {} is unknown", config.level);
  Require((config.flags & ~(EI_FLAG_FREEZE_INITIALIZERS | EI_FLAG_BUDGET_PER_NODE)) == 0,
          "flags {:#x} has reserved bits set", config.flags);
  Require(config.growth_budget >= 0, "growth_budget is negative");
  CheckList("dim_overrides", config.dim_overrides, config.dim_override_count);
  CheckList("input_shapes", config.input_shapes, config.input_shape_count);
  CheckList("skip", config.skip, config.skip_count);
  CheckList("only", config.only, config.only_count);
}

template <typename Entry, size_t kCapacity>
Entry& Append(Entry (&entries)[kCapacity], uint32_t& count, std::string_view name) {
  Require(count < kCapacity, "'{}' is one too many: the limit is {}", name, kCapacity);
  Entry& entry = entries[count];
  Require(name.size() < sizeof entry.name, "the name '{}' is longer than the limit of {} bytes", name,
          sizeof entry.name - 1);
  name.copy(entry.name, name.size());
  ++count;
  return entry;
}

}  // namespace

TransformConfig::TransformConfig() {
  config_.struct_size = sizeof config_;
  config_.version = EI_TRANSFORM_CONFIG_VERSION;
}

TransformConfig::TransformConfig(ByteSpan bytes) {
  InContext(
      [] { return "ei_transform_config"; },
      [&] {
        uint32_t size = 0;
        if (bytes.size() >= sizeof size) std::memcpy(&size, bytes.data(), sizeof size);
        Require(size <= bytes.size() && std::find(kSectionEnds.begin(), kSectionEnds.end(), size) != kSectionEnds.end(),
                "struct_size {} is not one that this library knows ({}); build against its own header", size,
                Join(kSectionEnds, ", "));
        std::memcpy(&config_, bytes.data(), size);
        Require(config_.version == EI_TRANSFORM_CONFIG_VERSION,
                "version {} is not {}; build against this library's header", config_.version,
                EI_TRANSFORM_CONFIG_VERSION);
        config_.struct_size = sizeof config_;
        Check(config_);
      });
}

bool TransformConfig::Enables(std::string_view pass, uint32_t pass_level) const {
  const auto lists = [&](const ei_pass_name* names, uint32_t count) {
    return std::any_of(names, names + count, [&](const ei_pass_name& entry) { return pass == entry.name; });
  };
  const bool chosen = config_.only_count > 0 ? lists(config_.only, config_.only_count) : config_.level <= pass_level;
  return chosen && !lists(config_.skip, config_.skip_count);
}

void AddDimOverride(ei_transform_config& config, uint32_t kind, std::string_view name, int64_t value) {
  ei_dim_override& entry = Append(config.dim_overrides, config.dim_override_count, name);
  entry.kind = kind;
  entry.value = value;
}

void AddInputShape(ei_transform_config& config, std::string_view name, std::span<const int64_t> dims) {
  Require(dims.size() <= EI_MAX_RANK, "rank {} is above the limit of {}", dims.size(), EI_MAX_RANK);
  ei_input_shape& entry = Append(config.input_shapes, config.input_shape_count, name);
  entry.rank = static_cast<uint32_t>(dims.size());
  std::copy(dims.begin(), dims.end(), entry.dims);
}

void AddSkippedPass(ei_transform_config& config, std::string_view pass) {
  Append(config.skip, config.skip_count, FindPass(pass).name);
}

void AddOnlyPass(ei_transform_config& config, std::string_view pass) {
  Append(config.only, config.only_count, FindPass(pass).name);
}

}  // namespace edgeinfer
