#include "pipeline/recipe/hub_config.h"

#include <algorithm>

#include "base/error.h"
#include "base/parse.h"
#include "media/text/text_file.h"

namespace edgeinfer {
namespace {

constexpr double kDefaultCropShare = 0.875;

// A list, or one number.
std::vector<double> NumbersAt(const JsonValue& config, std::string_view key) {
  const JsonValue* value = config.Find(key);
  if (value == nullptr) return {};
  std::vector<double> numbers;
  for (const JsonValue& item : value->kind == JsonValue::kList ? std::span(value->items) : std::span(value, 1)) {
    Require(item.kind == JsonValue::kNumber, "'{}' does not hold numbers", key);
    numbers.push_back(ParseNumber<double>(item.text).value_or(0));
  }
  return numbers;
}

std::optional<double> NumberAt(const JsonValue& config, std::string_view key) {
  const std::vector<double> numbers = NumbersAt(config, key);
  return numbers.empty() ? std::nullopt : std::optional(numbers[0]);
}

int64_t AsSide(double size) { return static_cast<int64_t>(std::clamp(size, 0.0, 1e15)); }

std::optional<int64_t> SideAt(const JsonValue& config, std::string_view key) {
  const std::optional<double> size = NumberAt(config, key);
  return size ? std::optional(AsSide(*size)) : std::nullopt;
}

std::string TextAt(const JsonValue& config, std::string_view key, std::string_view otherwise = "") {
  const JsonValue* value = config.Find(key);
  return value != nullptr ? value->text : std::string(otherwise);
}

bool IsOn(const JsonValue& config, std::string_view key, bool otherwise) {
  return TextAt(config, key, otherwise ? "true" : "false") == "true";
}

// One number serves a grey input too.
std::vector<double> PerChannel(std::vector<double> values) {
  if (!values.empty() && std::equal(values.begin() + 1, values.end(), values.begin())) values.resize(1);
  return values;
}

// As timm's transforms_imagenet_eval() does it.
PictureRecipe FromTimm(const JsonValue& config) {
  const std::vector<double> shape = NumbersAt(config, "input_size");
  Require(shape.size() == 3, "'input_size' is not channels, height and width");
  const std::string mode = TextAt(config, "crop_mode", "center");
  Require(mode == "center" || mode == "squash", "edgeinfer does not follow the 'crop_mode' {}", Quoted(mode));
  const std::string filter = TextAt(config, "interpolation", "bicubic");
  const auto* name = std::find(kFilterNames.begin(), kFilterNames.end(), filter);
  Require(name != kFilterNames.end(), "edgeinfer does not follow the 'interpolation' {}", Quoted(filter));
  return {.normalization = Normalization::kUnit,
          .mean = PerChannel(NumbersAt(config, "mean")),
          .deviation = PerChannel(NumbersAt(config, "std")),
          .fit = mode == "center" ? Fit::kCrop : Fit::kStretch,
          .filter = static_cast<Filter>(name - kFilterNames.begin()),
          .crop_share = NumberAt(config, "crop_pct").value_or(kDefaultCropShare),
          .size = {AsSide(shape[1]), AsSide(shape[2])}};
}

// What a file leaves out, and what a bare number as its size means, depends on the class of its processor.
class ImageProcessor {
 public:
  explicit ImageProcessor(const JsonValue& config)
      : config_(config), type_(TextAt(config, "image_processor_type", TextAt(config, "feature_extractor_type"))) {}

  PictureRecipe Read() {
    for (const char* key : {"do_thumbnail", "do_image_splitting", "crop_to_patches"})
      Require(!IsOn(config_, key, false), "edgeinfer does not follow its '{}'", key);
    for (const char* key : {"image_grid_pinpoints", "min_pixels"})
      Require(config_.Find(key) == nullptr, "edgeinfer does not follow its '{}'", key);
    Require(!IsOn(config_, "do_pad", false) || (config_.Find("pad_size") == nullptr && !IsOneOf({"Owlv2"})),
            "edgeinfer does not follow its 'do_pad'");
    ReadNormalization();
    ReadFilter();
    if (IsOn(config_, "do_flip_channel_order", IsOneOf({"MobileViT"}))) recipe_.bgr = true;
    if (IsOn(config_, "do_resize", true)) ReadSize();
    ReadCrop();
    return recipe_;
  }

 private:
  bool IsOneOf(std::initializer_list<std::string_view> families) const {
    return std::any_of(families.begin(), families.end(),
                       [&](std::string_view name) { return type_.starts_with(name); });
  }

  // value = (pixel * rescale_factor - mean) / deviation
  void ReadNormalization() {
    std::vector<double> mean = {0};
    std::vector<double> deviation = {1};
    if (IsOn(config_, "do_normalize", !IsOneOf({"MobileViT", "RTDetr", "GLPN", "Swin2SR"}))) {
      mean = PerChannel(NumbersAt(config_, "image_mean"));
      deviation = PerChannel(NumbersAt(config_, "image_std"));
      if (mean.empty() || deviation.empty()) return;
    }
    const double factor =
        IsOn(config_, "do_rescale", true) ? NumberAt(config_, "rescale_factor").value_or(1 / 255.0) : 1;
    // EfficientNet's has an offset, and divides twice.
    const double offset = IsOn(config_, "rescale_offset", false) ? 1 : 0;
    const bool twice = IsOneOf({"EfficientNet"}) && IsOn(config_, "include_top", true);
    const bool is_unit = std::abs(factor * 255 - 1) < 1e-5;
    for (double& value : mean) value = (value + offset) / (is_unit ? 1 : factor);
    for (double& value : deviation) value *= (twice ? value : 1) / (is_unit ? 1 : factor);
    recipe_.normalization = is_unit ? Normalization::kUnit : Normalization::kRaw;
    recipe_.mean = mean;
    recipe_.deviation = deviation;
  }

  void ReadFilter() {
    constexpr Filter kByPillowNumber[] = {Filter::kNearest, Filter::kLanczos, Filter::kBilinear, Filter::kBicubic};
    const bool bicubic =
        IsOneOf({"Beit", "Bit", "Blip", "ChineseCLIP", "CLIP", "DeiT", "DPT", "Levit", "PoolFormer", "Siglip"});
    const int64_t number = SideAt(config_, "resample").value_or(bicubic ? 3 : 2);
    Require(number < std::ssize(kByPillowNumber), "edgeinfer does not follow the 'resample' {}", number);
    recipe_.filter = kByPillowNumber[number];
  }

  // Empty unless `size` is a height and a width, or one number for both.
  std::vector<int64_t> HeightAndWidth(std::string_view key) const {
    const JsonValue* size = config_.Find(key);
    if (size == nullptr) return {};
    if (size->kind != JsonValue::kObject) {
      const std::vector<double> sides = NumbersAt(config_, key);
      return sides.empty() ? std::vector<int64_t>() : std::vector{AsSide(sides.front()), AsSide(sides.back())};
    }
    const std::optional<int64_t> height = SideAt(*size, "height");
    const std::optional<int64_t> width = SideAt(*size, "width");
    return height && width ? std::vector{*height, *width} : std::vector<int64_t>();
  }

  void ReadSize() {
    for (const char* key : {"size_divisor", "ensure_multiple_of"}) {
      if (const auto multiple = SideAt(config_, key); multiple > 1) recipe_.side_multiple = multiple;
    }
    const JsonValue* size = config_.Find("size");
    if (size == nullptr) return;
    const bool number_is_shortest_side =
        IsOneOf({"Bit", "ChineseCLIP", "CLIP", "ConditionalDetr", "ConvNext", "DeformableDetr", "Detr", "Levit",
                 "Mask2Former", "MaskFormer", "MobileNet", "MobileViT", "PoolFormer", "Yolos"});
    if (size->kind == JsonValue::kNumber && number_is_shortest_side) {
      recipe_.shortest_side = SideAt(config_, "size");
      recipe_.longest_side = SideAt(config_, "max_size");
    } else if (size->Find("shortest_edge") != nullptr) {
      recipe_.shortest_side = SideAt(*size, "shortest_edge");
      recipe_.longest_side = SideAt(*size, "longest_edge");
    } else {
      recipe_.size = HeightAndWidth("size");
      Require(!recipe_.size.empty(), "edgeinfer does not follow its kind of 'size'");
      if (IsOn(config_, "keep_aspect_ratio", false)) recipe_.shortest_side = std::exchange(recipe_.size, {})[0];
    }
  }

  void ReadCrop() {
    constexpr int64_t kLeastUncroppedConvNext = 384;
    const int64_t shortest = recipe_.shortest_side.value_or(0);
    std::vector<int64_t> kept = HeightAndWidth("crop_size");
    std::optional<double> share = NumberAt(config_, "crop_pct");
    if (IsOneOf({"ConvNext"}) && shortest > 0) {
      kept = {shortest, shortest};
      share = shortest < kLeastUncroppedConvNext ? std::optional(share.value_or(kDefaultCropShare)) : std::nullopt;
    } else if (kept.empty() || !IsOn(config_, "do_center_crop", !IsOneOf({"EfficientNet"}))) {
      return;
    } else if (!share) {
      Require(shortest > 0 || !recipe_.size.empty(), "edgeinfer does not follow a crop without a 'size'");
      const auto ratio = [](int64_t part, int64_t whole) {
        return static_cast<double>(part) / static_cast<double>(whole);
      };
      const std::vector<int64_t> resized = shortest > 0 ? std::vector{shortest, shortest} : recipe_.size;
      share = ratio(kept[0], resized[0]) * (IsOneOf({"Levit"}) ? kDefaultCropShare : 1);
      Require(ratio(kept[0], resized[0]) == ratio(kept[1], resized[1]) && *share <= 1,
              "edgeinfer does not follow a 'crop_size' that is larger than its 'size', or of other proportions");
    }
    recipe_.fit = shortest > 0 && share ? Fit::kCrop : Fit::kStretch;
    recipe_.crop_share = share;
    recipe_.round_margins = false;
    recipe_.size = kept;
    recipe_.shortest_side = recipe_.longest_side = std::nullopt;
  }

  const JsonValue& config_;
  std::string type_;
  PictureRecipe recipe_;
};

// By the name of the model's class, such as "DetrForObjectDetection".
std::optional<Decoding> DecodingOf(const JsonValue& config) {
  const JsonValue* classes = config.Find("architectures");
  const std::string name = classes != nullptr && !classes->items.empty() ? classes->items[0].text : "";
  const std::string family = name.substr(0, name.find("For"));
  if (name.ends_with("ForDepthEstimation")) return Decoding::kDepth;
  if (name.ends_with("ForSemanticSegmentation")) return Decoding::kMask;
  if (family == "Owlv2" || family == "OwlViT" || family == "GroundingDino" || !name.ends_with("ForObjectDetection"))
    return std::nullopt;
  return family == "Detr" || family == "TableTransformer" || family == "Yolos" ? Decoding::kDetr : Decoding::kRtDetr;
}

}  // namespace

Recipe RecipeFromModelConfig(const JsonValue& config) {
  Recipe recipe{.decode = DecodingOf(config)};
  // The first files of timm had these keys at the top.
  const JsonValue* timm = config.Find("architecture") != nullptr ? &config : nullptr;
  if (const JsonValue* inner = config.Find("pretrained_cfg")) timm = inner;
  if (timm != nullptr && timm->Find("mean") != nullptr && timm->Find("std") != nullptr)
    recipe.picture = FromTimm(*timm);
  for (const char* key : {"id2label", "label_names", "labels"}) {
    const JsonValue* labels = config.Find(key);
    if (labels != nullptr && recipe.labels.empty() && (timm != nullptr || key == std::string_view("id2label")))
      recipe.labels = InContext([&] { return key; }, [&] { return LabelsIn(*labels); });
  }
  // timm's names may be synsets, which a second map spells out.
  if (const JsonValue* descriptions = config.Find("label_descriptions")) {
    for (std::string& label : recipe.labels) label = TextAt(*descriptions, label, label);
  }
  return recipe;
}

Recipe RecipeFromPreprocessorConfig(const JsonValue& config) {
  if (config.Find("sampling_rate") != nullptr) return {.rate = SideAt(config, "sampling_rate")};
  for (const char* key : {"image_processor_type", "image_mean", "size", "do_rescale"}) {
    if (config.Find(key) != nullptr) return {.picture = ImageProcessor(config).Read()};
  }
  return {};
}

}  // namespace edgeinfer
