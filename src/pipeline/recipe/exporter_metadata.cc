#include "pipeline/recipe/exporter_metadata.h"

#include "media/text/json_value.h"
#include "media/text/parse_number.h"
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
std::array<int64_t, 2> ReadSize(std::string_view text) {
  const JsonValue size = ParsePythonLiteral(text);
  const std::optional<int64_t> height = ParseNumber<int64_t>((size.items.empty() ? size : size.items.front()).text);
  const std::optional<int64_t> width = ParseNumber<int64_t>((size.items.empty() ? size : size.items.back()).text);
  Require(height && width && size.items.size() <= 2, "{} is not a height and a width", Quoted(text));
  CheckPictureSize(*width, *height);
  return {*height, *width};
}

void ReadUltralyticsKeys(const Metadata& metadata, size_t output_rank, Recipe& recipe) {
  const std::string_view names = Find(metadata, "names");
  const std::string_view size = Find(metadata, "imgsz");
  const std::string_view task = Find(metadata, "task");
  if (!names.starts_with('{') && !names.starts_with('[')) return;
  recipe.labels = InContext([] { return "names"; }, [&] { return LabelsInDocument(names); });
  if (!size.empty()) recipe.picture.free_size = InContext([] { return "imgsz"; }, [&] { return ReadSize(size); });
  if (task == "classify") recipe.picture.fit = Fit::kCrop;
  recipe.boxes_have_extras = task == "segment" || task == "pose";
  const bool has_boxes = task == "detect" || recipe.boxes_have_extras || (task.empty() && output_rank == 3);
  if (has_boxes || task == "obb") recipe.picture.fit = Fit::kLetterbox;
  if (task == "obb") recipe.labels.clear();  // Turned boxes are not decoded, so nothing could use them.
  if (!has_boxes) return;
  const bool suppressed =
      Find(metadata, "end2end") == "True" || Find(metadata, "args").find("'nms': True") != std::string_view::npos;
  recipe.decode = suppressed ? Decoding::kYolov10 : Decoding::kBoxes;
}

}  // namespace

Recipe RecipeFromExporter(const Metadata& metadata, size_t output_rank) {
  Recipe recipe;
  ReadImageKeys(metadata, recipe.picture);
  ReadUltralyticsKeys(metadata, output_rank, recipe);
  return recipe;
}

}  // namespace edgeinfer
