#include "pipeline/recipe/exporter_metadata.h"

#include "base/parse.h"
#include "media/text/python_literal.h"
#include "media/text/text_file.h"

namespace edgeinfer {
namespace {

// ONNX makes keys and values independent of letter case. Empty if it is not there.
std::string_view Find(const Metadata& metadata, std::string_view lowercase_key) {
  for (const auto& [key, value] : metadata) {
    if (Lowercase(key) == lowercase_key) return value;
  }
  return {};
}

void ReadImageKeys(const Metadata& metadata, PictureRecipe& picture) {
  const std::string format = Lowercase(Find(metadata, "image.bitmappixelformat"));
  if (format == "bgr8" || format == "bgra8") picture.bgr = true;
  picture.linear_light = Lowercase(Find(metadata, "image.colorspacegamma")) == "linear";
  const std::string range = Lowercase(Find(metadata, "image.nominalpixelrange"));
  if (range == "normalized_0_1") {
    picture.normalization = Normalization::kUnit;
  } else if (range == "normalized_1_1") {
    picture.normalization = Normalization::kSigned;
  } else if (range == "nominalrange_0_255") {
    picture.normalization = Normalization::kRaw;
  } else if (range == "nominalrange_16_235") {
    picture.normalization = Normalization::kRaw;
    picture.deviation = {255.0 / 219};
    picture.mean = {-16 * picture.deviation[0]};
  } else {
    Require(range.empty(), "Image.NominalPixelRange: {} is not known", Quoted(range));
  }
}

// "[480, 640]", or one number for both.
std::vector<int64_t> ReadSize(std::string_view text) {
  const JsonValue size = ParsePythonLiteral(text);
  const std::optional<int64_t> height = ParseNumber<int64_t>((size.items.empty() ? size : size.items.front()).text);
  const std::optional<int64_t> width = ParseNumber<int64_t>((size.items.empty() ? size : size.items.back()).text);
  Require(height && width && size.items.size() <= 2, "{} is not a height and a width", Quoted(text));
  CheckPictureSize(*width, *height);
  return {*height, *width};
}

// "[17, 3]"
void ReadKeypointShape(std::string_view text, DetectorHead& head) {
  const JsonValue shape = ParsePythonLiteral(text);
  Require(shape.items.size() == 2, "{} is not a count and a width", Quoted(text));
  head.keypoints = ParseNumber<uint16_t>(shape.items[0].text).value_or(0);
  head.keypoint_width = ParseNumber<uint16_t>(shape.items[1].text).value_or(0);
  Require(head.keypoint_width == 2 || head.keypoint_width == 3, "a key point must have 2 or 3 values");
}

void ReadUltralyticsKeys(const Metadata& metadata, size_t output_rank, Recipe& recipe) {
  const std::string_view names = Find(metadata, "names");
  const std::string_view size = Find(metadata, "imgsz");
  const std::string_view task = Find(metadata, "task");
  if (!names.starts_with('{') && !names.starts_with('[')) return;
  PictureRecipe& picture = recipe.picture;
  if (task != "depth") recipe.labels = InContext([] { return "names"; }, [&] { return LabelsInDocument(names); });
  if (!size.empty()) picture.size = InContext([] { return "imgsz"; }, [&] { return ReadSize(size); });
  // YOLOv5 names no task. Its classifiers take ImageNet's normalization, and say nothing that would tell them apart.
  const bool is_yolov5 = task.empty() && output_rank == 3;
  if (task.empty() && !is_yolov5) return;
  if (!picture.normalization) picture.normalization = Normalization::kByType;
  picture.fit = task == "classify" ? Fit::kCrop : Fit::kLetterbox;
  if (task == "semantic") recipe.decode = Decoding::kMask;
  if (task == "depth") recipe.decode = Decoding::kDepth;
  if (!is_yolov5 && task != "detect" && task != "segment" && task != "pose" && task != "obb") return;

  const bool suppressed =
      Find(metadata, "end2end") == "True" || Find(metadata, "args").find("'nms': True") != std::string_view::npos;
  recipe.decode = suppressed ? Decoding::kYolov10 : Decoding::kBoxes;
  // Older exports name no head, but the model's file in their description.
  const std::string_view head = Find(metadata, "head");
  const std::string description = Lowercase(Find(metadata, "description"));
  const bool is_detr =
      head.empty() ? description.starts_with("ultralytics rtdetr") || description.starts_with("ultralytics rt-detr")
                   : head == "RTDETRDecoder";
  if (is_detr) picture.fit = Fit::kStretch;
  recipe.head = {is_detr         ? DetectorHead::kQueries
                 : task == "obb" ? DetectorHead::kTurned
                 : is_yolov5     ? DetectorHead::kUnknown
                                 : DetectorHead::kYolo,
                 std::ssize(recipe.labels)};
  if (const std::string_view shape = Find(metadata, "kpt_shape"); task == "pose" && !shape.empty())
    InContext([] { return "kpt_shape"; }, [&] { ReadKeypointShape(shape, recipe.head); });
}

}  // namespace

Recipe RecipeFromExporter(const Metadata& metadata, size_t output_rank) {
  Recipe recipe;
  ReadImageKeys(metadata, recipe.picture);
  ReadUltralyticsKeys(metadata, output_rank, recipe);
  return recipe;
}

Recipe RecipeFromRapidOcr(const Metadata& metadata) {
  const std::string_view characters = Find(metadata, "character");
  if (characters.find('\n') == std::string_view::npos) return {};
  constexpr int64_t kLineHeight = 48;
  constexpr int64_t kLeastLineWidth = 320;
  Recipe recipe{.picture = {.normalization = Normalization::kSigned,
                            .bgr = true,
                            .fit = Fit::kPad,
                            .size = {kLineHeight, kLeastLineWidth}},
                .decode = Decoding::kCtc};
  const std::string text = DecodeText(AsBytes(characters));
  for (const std::string_view line : Split(text, '\n')) recipe.labels.emplace_back(line);
  if (recipe.labels.back().empty()) recipe.labels.pop_back();
  return recipe;
}

}  // namespace edgeinfer
