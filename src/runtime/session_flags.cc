#include "runtime/session_flags.h"

#include <algorithm>

namespace edgeinfer {
namespace {

constexpr std::string_view kLevelNames[] = {"all", "basic", "none"};  // As EI_LEVEL_* numbers them.
constexpr std::string_view kPrecisionNames[] = {"fp32", "fp16"};

int64_t ParseSize(std::string_view text) {
  const int64_t size = ParseNumber<int64_t>(text).value_or(-1);
  Require(size >= 0, "'{}' is not a size", text);
  return size;
}

template <bool kByDenotation>
void SetDimension(SessionArguments& arguments, std::string_view text) {
  const size_t equals = text.rfind('=');
  Require(equals != std::string_view::npos && equals > 0, "it should be NAME=N, such as batch=1");
  const std::string_view name = text.substr(0, equals);
  constexpr std::string_view kStandard[] = {"DATA_BATCH", "DATA_CHANNEL", "DATA_TIME", "DATA_FEATURE"};
  const bool by_denotation = kByDenotation || std::ranges::find(kStandard, name) != std::end(kStandard);
  AddDimOverride(arguments.transform, by_denotation ? EI_DIM_BY_DENOTATION : EI_DIM_BY_NAME, name,
                 ParseSize(text.substr(equals + 1)));
}

void SetInputShape(SessionArguments& arguments, std::string_view text) {
  const size_t equals = text.rfind('=');
  std::vector<int64_t> sizes;
  for (size_t start = equals + 1, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find_first_of("x,", start), text.size());
    const std::string_view size = text.substr(start, end - start);
    sizes.push_back(size == "?" || size == "-1" ? -1 : ParseSize(size));
  }
  AddInputShape(arguments.transform, equals == std::string_view::npos ? "" : text.substr(0, equals), sizes);
}

constexpr Flag<SessionArguments> kExecutionFlags[] = {
    {{"--threads", "N", "Threads to use (default: every usable core)"},
     [](auto& arguments, auto text) {
       const auto threads = ParseValue<int64_t>(text);
       Require(threads >= 0 && threads <= kMostThreads, "it must lie between 0 and {}", kMostThreads);
       arguments.threads = static_cast<int>(threads);
     }},
    {{"--opt", "", "none runs the graph as written, on reference kernels; basic leaves out fusions (default: all)",
      kLevelNames},
     [](auto& arguments, auto text) {
       arguments.transform.level = static_cast<uint32_t>(ParseChoice(text, kLevelNames));
     }},
    {{.name = "--skip",
      .form = "PASS",
      .description = "Leave out a pass (see optimize --list-passes)",
      .repeats = true},
     [](auto& arguments, auto text) { AddSkippedPass(arguments.transform, text); }},
    {{.name = "--only", .form = "PASS", .description = "Apply only the passes named this way", .repeats = true},
     [](auto& arguments, auto text) { AddOnlyPass(arguments.transform, text); }},
    {{"--timeout", "SECONDS", "Stop an inference that takes longer, or a stream that stalls for longer"},
     [](auto& arguments, auto text) {
       arguments.timeout = ParseValue<double>(text);
       Require(arguments.timeout >= 0, "it must be a number of seconds, or 0 for none");
     }},
};

constexpr Flag<SessionArguments> kDimensionFlags[] = {
    {{.name = "--dim",
      .form = "NAME=N",
      .description = "Fix a free dimension, by name or by a standard denotation (DATA_BATCH)",
      .repeats = true},
     SetDimension<false>},
    {{.name = "--dim-denotation",
      .form = "NAME=N",
      .description = "Fix the free dimensions that have this denotation",
      .repeats = true},
     SetDimension<true>},
    {{.name = "--input-shape",
      .form = "NAME=1x3x224x224",
      .description = "Fix an input's free dimensions; ? leaves one free",
      .repeats = true},
     SetInputShape},
};

constexpr Flag<SessionArguments> kKernelFlags[] = {
    {{"--precision", "", "fp16 is faster and less exact, on cores with such arithmetic (default: fp32)",
      kPrecisionNames},
     [](auto& arguments, auto text) { arguments.kernels.half_precision = ParseChoice(text, kPrecisionNames) == 1; }},
    {{"--low-memory", "", "Give up the kernels that need more memory"},
     [](auto& arguments, auto text) { arguments.kernels.low_memory = ParseSwitch(text); }},
};

}  // namespace

Flags<SessionArguments> ExecutionFlags() { return kExecutionFlags; }
Flags<SessionArguments> DimensionFlags() { return kDimensionFlags; }
Flags<SessionArguments> KernelFlags() { return kKernelFlags; }

}  // namespace edgeinfer
