#include "pipeline/inputs/picture_preparation.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "media/picture/resize.h"

namespace edgeinfer {
namespace {

constexpr uint8_t kLetterboxGrey = 114;  // What YOLO models are trained with.
constexpr int64_t kLevels = 256;

struct Layout {
  Shape shape;
  size_t rows_axis;
  int64_t channels;
  bool channels_last;

  int64_t height() const { return shape[rows_axis]; }
  int64_t width() const { return shape[rows_axis + 1]; }
};

// Height and width may still be free.
Layout ChooseLayout(const Shape& wanted) {
  const size_t rank = wanted.size();
  Require(rank >= 2 && rank <= 4 && (rank > 2 || std::abs(wanted[0]) > 1 || wanted[0] == wanted[1]),
          "that is not the shape of a picture; give a .npy file");
  Layout layout{wanted, rank - 2, 1, false};
  if (rank == 2) return layout;
  const auto likeness = [](int64_t size) { return size == 3 ? 4 : size == 1 ? 3 : size == 4 ? 2 : size < 0 ? 1 : 0; };
  const int64_t first = wanted[rank - 3];
  const int64_t last = wanted[rank - 1];
  Require(likeness(first) + likeness(last) > 0,
          "no axis has 1, 3 or 4 channels, as a picture's would; give a .npy file");
  layout.channels_last = likeness(last) > likeness(first);
  int64_t& channels = layout.shape[layout.channels_last ? rank - 1 : rank - 3];
  // In [?, 28, 28] the free axis is the batch, which has one grey picture.
  if (channels < 0) channels = rank == 3 && last > 0 ? 1 : 3;
  layout.channels = channels;
  if (layout.channels_last) --layout.rows_axis;
  if (rank == 4) layout.shape[0] = 1;
  return layout;
}

Rectangle ChosenPart(int64_t width, int64_t height, const std::vector<int64_t>& crop) {
  if (crop.empty()) return {0, 0, static_cast<double>(width), static_cast<double>(height)};
  Require(crop.size() == 4 && crop[0] >= 0 && crop[1] >= 0 && crop[0] < crop[2] && crop[1] < crop[3] &&
              crop[2] <= width && crop[3] <= height,
          "--crop {} is not a part of its {}x{} pixels; give LEFT,TOP,RIGHT,BOTTOM", Join(crop, ","), width, height);
  return {static_cast<double>(crop[0]), static_cast<double>(crop[1]), static_cast<double>(crop[2]),
          static_cast<double>(crop[3])};
}

int64_t WholePixels(double size) { return std::llround(std::clamp(size, 1.0, 1e15)); }

// One free side keeps the proportions, and two keep the size.
void SetFreeSizes(Layout& layout, const Rectangle& part, const PictureRecipe& recipe) {
  int64_t& height = layout.shape[layout.rows_axis];
  int64_t& width = layout.shape[layout.rows_axis + 1];
  if (recipe.free_size && height < 0) height = (*recipe.free_size)[0];
  if (recipe.free_size && width < 0) width = (*recipe.free_size)[1];
  if (height < 0) height = WholePixels(part.height() * (width < 0 ? 1 : static_cast<double>(width) / part.width()));
  if (width < 0) width = WholePixels(part.width() * static_cast<double>(height) / part.height());
  CheckPictureSize(width, height);
}

// `seen` is resized to `width` by `height`, and put at `left` and `top` of the input.
struct Geometry {
  Layout layout;
  Rectangle seen;
  int64_t width;
  int64_t height;

  int64_t left() const { return (layout.width() - width) / 2; }
  int64_t top() const { return (layout.height() - height) / 2; }
  double column_step() const { return seen.width() / static_cast<double>(width); }
  double row_step() const { return seen.height() / static_cast<double>(height); }
};

Geometry ChooseGeometry(int64_t picture_width, int64_t picture_height, const Shape& wanted,
                        const PictureRecipe& recipe) {
  Layout layout = ChooseLayout(wanted);
  const Rectangle part = ChosenPart(picture_width, picture_height, recipe.crop);
  SetFreeSizes(layout, part, recipe);
  Geometry geometry{layout, part, layout.width(), layout.height()};
  const auto [least, most] = std::minmax({geometry.column_step(), geometry.row_step()});
  if (recipe.fit == Fit::kCrop) {
    // Whole pixels, as in training.
    const auto width = static_cast<double>(WholePixels(least * static_cast<double>(layout.width())));
    const auto height = static_cast<double>(WholePixels(least * static_cast<double>(layout.height())));
    const double left = part.left + std::floor((part.width() - width) / 2);
    const double top = part.top + std::floor((part.height() - height) / 2);
    geometry.seen = {left, top, left + width, top + height};
  } else if (recipe.fit == Fit::kLetterbox) {
    geometry.width = WholePixels(part.width() / most);
    geometry.height = WholePixels(part.height() / most);
  }
  return geometry;
}

Placement PlacementOf(const Geometry& geometry) {
  const Layout& layout = geometry.layout;
  const double left = geometry.seen.left - static_cast<double>(geometry.left()) * geometry.column_step();
  const double top = geometry.seen.top - static_cast<double>(geometry.top()) * geometry.row_step();
  return {layout.width(),
          layout.height(),
          geometry.seen,
          {left, top, left + static_cast<double>(layout.width()) * geometry.column_step(),
           top + static_cast<double>(layout.height()) * geometry.row_step()}};
}

// RGB pixels of the input's size.
Tensor Fitted(const Picture& picture, const Geometry& geometry) {
  const double scale = picture.extent.width() / static_cast<double>(picture.width);
  const auto x = [&](double value) { return picture.extent.left + value * scale; };
  const auto y = [&](double value) { return picture.extent.top + value * scale; };
  const Rectangle& seen = geometry.seen;
  Tensor resized = ResizePixels(picture.pixels, {x(seen.left), y(seen.top), x(seen.right), y(seen.bottom)},
                                geometry.width, geometry.height);
  const Layout& layout = geometry.layout;
  if (geometry.width == layout.width() && geometry.height == layout.height()) return resized;
  Tensor framed = NewPixels(layout.width(), layout.height());
  std::fill_n(framed.data<uint8_t>(), framed.count(), kLetterboxGrey);
  for (int64_t row = 0; row < geometry.height; ++row) {
    std::copy_n(resized.data<uint8_t>() + row * geometry.width * 3, geometry.width * 3,
                framed.data<uint8_t>() + ((geometry.top() + row) * layout.width() + geometry.left()) * 3);
  }
  return framed;
}

// value = (pixel / range - mean) / deviation
struct Scaling {
  double range = 255;
  std::vector<double> mean = {0};
  std::vector<double> deviation = {1};
};

Scaling ChooseScaling(const PictureRecipe& recipe, DType dtype, int64_t channels) {
  Scaling scaling;
  switch (recipe.normalization.value_or(IsFloat(dtype) ? Normalization::kUnit : Normalization::kRaw)) {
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
  // No pixel in [0, 1] has such a mean, so these are in pixel units.
  if (!recipe.normalization && *std::max_element(scaling.mean.begin(), scaling.mean.end()) > 1) scaling.range = 1;
  if (dtype == DType::kInt8 && !recipe.normalization && recipe.mean.empty()) scaling.mean = {128};
  for (const std::vector<double>* values : {&scaling.mean, &scaling.deviation}) {
    Require(values->size() == 1 || std::ssize(*values) == std::min<int64_t>(channels, 3),
            "it has {} channel(s), but the normalization has {}", channels, values->size());
  }
  return scaling;
}

// The input's value for each channel and level. A fourth channel is alpha.
Tensor LevelTable(const Scaling& scaling, DType dtype, int64_t channels, bool linear_light) {
  Tensor table(dtype, {channels, kLevels});
  for (size_t c = 0; c < static_cast<size_t>(channels); ++c) {
    const double mean = c < 3 ? scaling.mean[c % scaling.mean.size()] : 0;
    const double deviation = c < 3 ? scaling.deviation[c % scaling.deviation.size()] : 1;
    bool fits = IsFloat(dtype) || 255 / scaling.range / std::abs(deviation) >= 16;
    for (int level = 0; level < kLevels; ++level) {
      const double light = linear_light ? 255 * std::pow(level / 255.0, 2.2) : level;
      const double value = (light / scaling.range - mean) / deviation;
      const int64_t entry = static_cast<int64_t>(c) * kLevels + level;
      table.SetReal(entry, IsFloat(dtype) ? value : std::round(value));
      fits = fits &&
             (c == 3 || (IsFloat(dtype) ? std::isfinite(table.Real(entry)) : table.Real(entry) == std::round(value)));
    }
    Require(fits, "{} cannot hold pixels that are normalized in this way; change --normalize, --mean or --std", dtype);
  }
  return table;
}

template <typename Element>
void LookUpLevels(const Tensor& pixels, const Tensor& table, const Layout& layout, bool bgr, Tensor& input) {
  const auto area = static_cast<size_t>(layout.width() * layout.height());
  const auto channels = static_cast<size_t>(layout.channels);
  const size_t step = layout.channels_last ? channels : 1;
  for (size_t c = 0; c < channels; ++c) {
    const Element* values = table.data<Element>() + c * kLevels;
    Element* target = input.data<Element>() + (layout.channels_last ? c : c * area);
    const auto* rgb = pixels.data<uint8_t>();
    for (size_t i = 0; i < area; ++i, rgb += 3) {
      const int level = channels == 1 ? (299 * rgb[0] + 587 * rgb[1] + 114 * rgb[2] + 500) / 1000
                        : c == 3      ? 255
                                      : rgb[bgr ? 2 - c : c];
      target[i * step] = values[level];
    }
  }
}

std::string Describe(const Picture& picture, const Geometry& geometry, const Scaling& scaling,
                     const PictureRecipe& recipe) {
  const Layout& layout = geometry.layout;
  std::string text = fmt::format("{}x{}", picture.width, picture.height);
  if (picture.pixels.dim(1) != picture.width)
    text += fmt::format(" (decoded at {}x{})", picture.pixels.dim(1), picture.pixels.dim(0));
  if (!recipe.crop.empty()) text += fmt::format(", its part {}", Join(recipe.crop, ","));
  if (!recipe.crop.empty() || picture.height != layout.height() || picture.width != layout.width()) {
    const bool in_proportion =
        std::abs(geometry.seen.width() / geometry.row_step() - static_cast<double>(geometry.width)) < 1;
    const char* verb = recipe.fit == Fit::kCrop        ? "cropped"
                       : recipe.fit == Fit::kLetterbox ? "letterboxed"
                       : in_proportion                 ? "resized"
                                                       : "stretched";
    text += fmt::format(" {} to {}x{}", verb, layout.width(), layout.height());
  }
  std::string formula = scaling.range == 1 ? "x" : "x/255";
  if (scaling.mean != std::vector<double>{0}) formula = fmt::format("({} - [{}])", formula, Join(scaling.mean, ", "));
  if (scaling.deviation != std::vector<double>{1}) formula += fmt::format(" / [{}]", Join(scaling.deviation, ", "));
  const char* colours = layout.channels == 1 ? "grey" : recipe.bgr.value_or(false) ? "BGR" : "RGB";
  return fmt::format("{}, {}{}{}, channels {}, {}", text, recipe.linear_light ? "linear " : "", colours,
                     layout.channels == 4 ? "A" : "", layout.channels_last ? "last" : "first",
                     formula == "x" ? "0 to 255" : formula);
}

}  // namespace

PreparedPicture PreparePicture(const Picture& picture, DType dtype, const Shape& wanted, const PictureRecipe& recipe) {
  Require(kNumbers.contains(dtype), "a picture cannot become {}", dtype);
  const Geometry geometry = ChooseGeometry(picture.width, picture.height, wanted, recipe);
  const Layout& layout = geometry.layout;
  const Scaling scaling = ChooseScaling(recipe, dtype, layout.channels);
  const Tensor table = LevelTable(scaling, dtype, layout.channels, recipe.linear_light);
  Tensor input(dtype, layout.shape);
  const size_t size = input.element_size();
  const auto look_up = size == 1   ? LookUpLevels<uint8_t>
                       : size == 2 ? LookUpLevels<uint16_t>
                       : size == 4 ? LookUpLevels<uint32_t>
                                   : LookUpLevels<uint64_t>;
  look_up(Fitted(picture, geometry), table, layout, recipe.bgr.value_or(false), input);
  return {input, PlacementOf(geometry), Describe(picture, geometry, scaling, recipe)};
}

Shrinkage ShrinkageFor(const Shape& wanted, const PictureRecipe& recipe) {
  return [wanted, recipe](int64_t width, int64_t height) {
    const Geometry geometry = ChooseGeometry(width, height, wanted, recipe);
    return std::min(geometry.column_step(), geometry.row_step());
  };
}

}  // namespace edgeinfer
