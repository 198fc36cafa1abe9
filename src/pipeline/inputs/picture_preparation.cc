#include "pipeline/inputs/picture_preparation.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/usage_error.h"
#include "pipeline/recipe/recipe.h"

namespace edgeinfer {
namespace {

constexpr int kLetterboxGrey = 114;  // What YOLO models are trained with.
constexpr int kPadGrey = 128;        // PaddleOCR pads with 0, from -1 to 1.
constexpr int kLevelsPerByte = 257;  // 255 times this is 65535.
constexpr double kDisplayGamma = 2.2;

template <typename Level>
Tensor WithBorders(const Tensor& pixels, const PictureGeometry& geometry, int grey) {
  const int64_t channels = pixels.dim(2);
  const int64_t stride = geometry.width * channels;
  Tensor framed = NewPixels(geometry.layout.width(), geometry.layout.height(), channels, pixels.dtype());
  auto* levels = framed.data<Level>();
  std::fill_n(levels, framed.count(), static_cast<Level>(grey * kLevelsPerByte));
  for (int64_t row = 0; row < geometry.height; ++row) {
    std::copy_n(pixels.data<Level>() + row * stride, stride,
                levels + ((geometry.top + row) * framed.dim(1) + geometry.left) * channels);
  }
  return framed;
}

// Pixels of the input's size, with alpha only if the input takes it.
Tensor Fitted(const Picture& picture, const PictureGeometry& geometry, const PictureRecipe& recipe) {
  const double scale = picture.extent.width() / static_cast<double>(picture.width);
  const auto in_pixels = [&](const Rectangle& part) {
    return Rectangle{picture.extent.left + part.left * scale, picture.extent.top + part.top * scale,
                     picture.extent.left + part.right * scale, picture.extent.top + part.bottom * scale};
  };
  const PictureLayout& layout = geometry.layout;
  Tensor resized = ResizePixels(layout.channels == 4 ? picture.pixels : WithoutAlpha(picture.pixels),
                                {in_pixels(geometry.seen), in_pixels(geometry.readable), geometry.width,
                                 geometry.height, recipe.filter.value_or(Filter::kBilinear)});
  if (geometry.width == layout.width() && geometry.height == layout.height()) return resized;
  const auto with_borders = resized.dtype() == DType::kUint8 ? WithBorders<uint8_t> : WithBorders<uint16_t>;
  return with_borders(resized, geometry, recipe.fit == Fit::kPad ? kPadGrey : kLetterboxGrey);
}

// value = (pixel / range - mean) / deviation
struct Scaling {
  double range = 255;
  std::vector<double> mean = {0};
  std::vector<double> deviation = {1};
};

// No share of white has a mean or a deviation above 1, so such numbers are levels from 0 to 255.
Normalization ImpliedNormalization(const PictureRecipe& recipe) {
  const auto above = [](const std::vector<double>& values, double bound) {
    return std::any_of(values.begin(), values.end(), [&](double value) { return std::abs(value) > bound; });
  };
  if (above(recipe.mean, 1)) return Normalization::kRaw;
  if (!above(recipe.deviation, 1)) return Normalization::kByType;
  if (above(recipe.mean, 0)) {
    throw UsageError(
        "--mean looks like a share of white, but --std like levels from 0 to 255; add --normalize unit or --normalize "
        "raw to say which both are");
  }
  return Normalization::kRaw;
}

Scaling ChooseScaling(const PictureRecipe& recipe, DType dtype, int64_t channels) {
  const Normalization normalization = recipe.normalization ? *recipe.normalization : ImpliedNormalization(recipe);
  Scaling scaling;
  switch (normalization) {
    case Normalization::kByType:
      if (!IsFloat(dtype)) scaling.range = 1;
      break;
    case Normalization::kImagenet:
      scaling = {255, {0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}};
      break;
    case Normalization::kSigned:
      scaling = {255, {0.5}, {0.5}};
      break;
    case Normalization::kRaw:
      scaling.range = 1;
      break;
    case Normalization::kUnit:
      break;
  }
  if (!recipe.mean.empty()) scaling.mean = recipe.mean;
  if (!recipe.deviation.empty()) scaling.deviation = recipe.deviation;
  if (dtype == DType::kInt8 && normalization == Normalization::kByType && recipe.mean.empty()) scaling.mean = {128};
  for (const std::vector<double>* values : {&scaling.mean, &scaling.deviation}) {
    Require(values->size() == 1 || std::ssize(*values) == std::min<int64_t>(channels, 3),
            "it has {} channel(s), but the normalization has {}", channels, values->size());
  }
  return scaling;
}

// The input's value for each channel and level. A fourth channel is alpha.
Tensor ValuesOfLevels(const Scaling& scaling, DType dtype, int64_t channels, bool sixteen_bits, bool linear_light) {
  constexpr int kFewestDistinctValues = 16;
  const int64_t levels = sixteen_bits ? 65536 : 256;
  // Only a uint16 input can take 16 bits as they are. Any other gets them as fractions of the levels 0 to 255.
  const double step = sixteen_bits && dtype != DType::kUint16 ? 1.0 / kLevelsPerByte : 1;
  Tensor values(dtype, {channels, levels});
  for (size_t c = 0; c < static_cast<size_t>(channels); ++c) {
    const double mean = c < 3 ? scaling.mean[c % scaling.mean.size()] : 0;
    const double deviation = c < 3 ? scaling.deviation[c % scaling.deviation.size()] : 1;
    const double white = static_cast<double>(levels - 1) * step;
    bool fits = IsFloat(dtype) || 255 / scaling.range / std::abs(deviation) >= kFewestDistinctValues;
    for (int level = 0; level < levels; ++level) {
      const double light = linear_light ? white * std::pow(level * step / white, kDisplayGamma) : level * step;
      const double value = (light / scaling.range - mean) / deviation;
      const int64_t entry = static_cast<int64_t>(c) * levels + level;
      values.SetReal(entry, IsFloat(dtype) ? value : std::round(value));
      fits = fits &&
             (c == 3 || (IsFloat(dtype) ? std::isfinite(values.Real(entry)) : values.Real(entry) == std::round(value)));
    }
    Require(fits, "{} cannot hold pixels that are normalized in this way; change --normalize, --mean or --std", dtype);
  }
  return values;
}

template <typename Level, typename Element>
void LookUpLevels(const Tensor& pixels, const Tensor& values, const PictureLayout& layout, bool bgr, Tensor& input) {
  const auto area = static_cast<size_t>(layout.width() * layout.height());
  const auto channels = static_cast<size_t>(layout.channels);
  const auto pixel_size = static_cast<size_t>(pixels.dim(2));
  const auto levels = static_cast<size_t>(values.dim(1));
  const size_t step = layout.channels_last ? channels : 1;
  for (size_t c = 0; c < channels; ++c) {
    const Element* value_of = values.data<Element>() + c * levels;
    Element* target = input.data<Element>() + (layout.channels_last ? c : c * area);
    const size_t offset = bgr && c < 3 ? 2 - c : c;
    const auto look_up = [&](const auto& level_of) {
      const auto* pixel = pixels.data<Level>();
#pragma GCC unroll 4
      for (size_t i = 0; i < area; ++i) target[i * step] = value_of[level_of(pixel + i * pixel_size)];
    };
    if (channels == 1) {
      look_up([](const Level* pixel) { return (299U * pixel[0] + 587U * pixel[1] + 114U * pixel[2] + 500) / 1000; });
    } else if (offset < pixel_size) {
      look_up([offset](const Level* pixel) { return pixel[offset]; });
    } else {
      look_up([levels](const Level* /*pixel*/) { return levels - 1; });
    }
  }
}

template <typename Level>
auto LookUpForSize(size_t element_size) {
  return element_size == 1   ? LookUpLevels<Level, uint8_t>
         : element_size == 2 ? LookUpLevels<Level, uint16_t>
         : element_size == 4 ? LookUpLevels<Level, uint32_t>
                             : LookUpLevels<Level, uint64_t>;
}

std::string Describe(const Picture& picture, const PictureGeometry& geometry, const Scaling& scaling,
                     const PictureRecipe& recipe) {
  const PictureLayout& layout = geometry.layout;
  std::string text = fmt::format("{}x{}", picture.width, picture.height);
  if (picture.pixels.dim(1) != picture.width)
    text += fmt::format(" (decoded at {}x{})", picture.pixels.dim(1), picture.pixels.dim(0));
  if (!recipe.crop.empty()) text += fmt::format(", its part {}", Join(recipe.crop, ","));
  if (!recipe.crop.empty() || picture.height != layout.height() || picture.width != layout.width()) {
    const bool in_proportion =
        std::abs(geometry.seen.width() / geometry.row_step() - static_cast<double>(geometry.width)) < 1;
    const char* verb = recipe.fit == Fit::kPad                         ? "padded"
                       : recipe.fit == Fit::kCrop || recipe.crop_share ? "cropped"
                       : recipe.fit == Fit::kLetterbox                 ? "letterboxed"
                       : in_proportion                                 ? "resized"
                                                                       : "stretched";
    text += fmt::format(" {} to {}x{}", verb, layout.width(), layout.height());
    if (recipe.crop_share) text += fmt::format(" (the central {:.3g})", *recipe.crop_share);
    if (recipe.filter) text += fmt::format(", {}", kFilterNames[static_cast<size_t>(*recipe.filter)]);
  }
  std::string formula = scaling.range == 1 ? "x" : "x/255";
  if (scaling.mean != std::vector<double>{0}) formula = fmt::format("({} - [{}])", formula, Join(scaling.mean, ", "));
  if (scaling.deviation != std::vector<double>{1}) formula += fmt::format(" / [{}]", Join(scaling.deviation, ", "));
  const char* colours = layout.channels == 1 ? "grey" : recipe.bgr.value_or(false) ? "BGR" : "RGB";
  return fmt::format("{}, {}{}{}, channels {}, {}", text, recipe.linear_light ? "linear " : "", colours,
                     layout.channels == 4 ? "A" : "", layout.channels_last ? "last" : "first",
                     formula == "x" ? "levels as they are" : formula);
}

}  // namespace

PreparedPicture PreparePicture(const Picture& picture, DType dtype, const Shape& wanted, const PictureRecipe& recipe) {
  Require(kNumbers.contains(dtype), "a picture cannot become {}", dtype);
  const PictureGeometry geometry(picture.width, picture.height, wanted, recipe);
  const PictureLayout& layout = geometry.layout;
  const Scaling scaling = ChooseScaling(recipe, dtype, layout.channels);
  const Tensor pixels = Fitted(picture, geometry, recipe);
  const bool sixteen_bits = pixels.dtype() == DType::kUint16;
  const Tensor values = ValuesOfLevels(scaling, dtype, layout.channels, sixteen_bits, recipe.linear_light);
  Tensor input(dtype, layout.shape);
  const auto look_up = (sixteen_bits ? LookUpForSize<uint16_t> : LookUpForSize<uint8_t>)(input.element_size());
  look_up(pixels, values, layout, recipe.bgr.value_or(false), input);
  return {input, geometry.placement(), Describe(picture, geometry, scaling, recipe)};
}

Shrinkage ShrinkageFor(const Shape& wanted, const PictureRecipe& recipe) {
  return [wanted, recipe](int64_t width, int64_t height) {
    const PictureGeometry geometry(width, height, wanted, recipe);
    return std::min(geometry.column_step(), geometry.row_step());
  };
}

}  // namespace edgeinfer
