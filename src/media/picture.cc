#include "media/picture.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/checked.h"
#include "base/text.h"

namespace edgeinfer {
namespace {

constexpr uint8_t kLetterboxGrey = 114;  // What YOLO models are trained with.

struct Layout {
  Shape shape;
  size_t rows_axis;
  int64_t channels;
  bool channels_last;

  int64_t height() const { return shape[rows_axis]; }
  int64_t width() const { return shape[rows_axis + 1]; }
};

Layout ChooseLayout(const Tensor& pixels, const Shape& wanted) {
  const size_t rank = wanted.size();
  const auto is_channels = [&](size_t axis) { return wanted[axis] == 1 || wanted[axis] == 3; };
  Require(rank >= 2 && rank <= 4 && (rank < 4 || std::abs(wanted[0]) == 1),
          "that is not the shape of one picture; give a .npy file");
  Layout layout{wanted, rank - 2, 1, false};
  if (rank > 2) {
    layout.channels_last = is_channels(rank - 1) && !is_channels(rank - 3);
    const size_t axis = layout.channels_last ? rank - 1 : rank - 3;
    Require(is_channels(axis) || wanted[axis] < 0,
            "no axis has 1 or 3 channels, as a picture's would; give a .npy file");
    layout.channels = layout.shape[axis] = wanted[axis] < 0 ? 3 : wanted[axis];
    if (layout.channels_last) --layout.rows_axis;
  }
  if (rank == 4) layout.shape[0] = 1;
  for (const size_t i : {0, 1}) {
    if (wanted[layout.rows_axis + i] < 0) layout.shape[layout.rows_axis + i] = pixels.dim(i);
  }
  Require(ElementCount(layout.shape) > 0, "a picture cannot be empty");
  return layout;
}

// Resizes the part [start, start + length) of one axis with a triangle filter, which is widened when shrinking so
// that every pixel counts. Rounding to 8 bits after each axis matches Pillow.
Tensor ResizeAxis(const Tensor& x, size_t axis, double start, double length, int64_t size) {
  Shape shape = x.shape();
  shape[axis] = size;
  Tensor y(DType::kUint8, shape);
  const AxisSplit split = SplitAround(x.shape(), axis, axis + 1);
  const double step = length / static_cast<double>(size);
  const double radius = std::max(step, 1.0);
  std::vector<float> weights;
  for (int64_t position = 0; position < size; ++position) {
    const double centre = start + (static_cast<double>(position) + 0.5) * step;
    const int64_t first = std::clamp<int64_t>(std::llround(centre - radius), 0, split.extent - 1);
    const int64_t end = std::clamp<int64_t>(std::llround(centre + radius), first + 1, split.extent);
    weights.clear();
    float total = 0;
    for (int64_t i = first; i < end; ++i) {
      total += weights.emplace_back(std::max(1e-9, 1 - std::abs(static_cast<double>(i) + 0.5 - centre) / radius));
    }
    for (int64_t outer = 0; outer < split.outer; ++outer) {
      const uint8_t* source = x.data<uint8_t>() + (outer * split.extent + first) * split.inner;
      uint8_t* target = y.data<uint8_t>() + (outer * size + position) * split.inner;
      for (int64_t i = 0; i < split.inner; ++i) {
        float sum = 0;
        for (size_t k = 0; k < weights.size(); ++k)
          sum += weights[k] * static_cast<float>(source[static_cast<int64_t>(k) * split.inner + i]);
        target[i] = static_cast<uint8_t>(std::lround(sum / total));
      }
    }
  }
  return y;
}

// For a letterbox the result is smaller than asked along one axis.
Tensor Fitted(const Tensor& pixels, const Layout& layout, Fit fit) {
  const std::array<double, 2> have = {static_cast<double>(pixels.dim(0)), static_cast<double>(pixels.dim(1))};
  const std::array<double, 2> want = {static_cast<double>(layout.height()), static_cast<double>(layout.width())};
  const auto [least, most] = std::minmax({want[0] / have[0], want[1] / have[1]});
  Tensor result = pixels;
  for (const size_t axis : {1, 0}) {
    const double length = fit == Fit::kCrop ? want[axis] / most : have[axis];
    const int64_t size = std::max<int64_t>(1, std::llround(fit == Fit::kLetterbox ? have[axis] * least : want[axis]));
    if (size != pixels.dim(axis) || length != have[axis])
      result = ResizeAxis(result, axis, (have[axis] - length) / 2, length, size);
  }
  return result;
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
  for (const std::vector<double>* values : {&scaling.mean, &scaling.deviation}) {
    Require(values->size() == 1 || std::ssize(*values) == channels,
            "it has {} channel(s), but the normalization has {}", channels, values->size());
  }
  Require(std::count(scaling.deviation.begin(), scaling.deviation.end(), 0) == 0, "--std must not be 0");
  return scaling;
}

std::string Describe(const Tensor& pixels, const Layout& layout, const Scaling& scaling, const PictureRecipe& recipe) {
  std::string text = fmt::format("{}x{}", pixels.dim(1), pixels.dim(0));
  if (pixels.dim(0) != layout.height() || pixels.dim(1) != layout.width()) {
    const char* verb = recipe.fit == Fit::kStretch ? "stretched" : recipe.fit == Fit::kCrop ? "cropped" : "letterboxed";
    text += fmt::format(" {} to {}x{}", verb, layout.width(), layout.height());
  }
  std::string formula = scaling.range == 1 ? "x" : "x/255";
  if (scaling.mean != std::vector<double>{0}) formula = fmt::format("({} - [{}])", formula, Join(scaling.mean, ", "));
  if (scaling.deviation != std::vector<double>{1}) formula += fmt::format(" / [{}]", Join(scaling.deviation, ", "));
  return fmt::format("{}, {}, channels {}, {}", text,
                     layout.channels == 1 ? "grey"
                     : recipe.bgr         ? "BGR"
                                          : "RGB",
                     layout.channels_last ? "last" : "first", formula == "x" ? "0 to 255" : formula);
}

}  // namespace

PreparedPicture PreparePicture(const Tensor& pixels, DType dtype, const Shape& wanted, const PictureRecipe& recipe) {
  Require(kNumbers.contains(dtype), "a picture cannot become {}", dtype);
  const Layout layout = ChooseLayout(pixels, wanted);
  const Scaling scaling = ChooseScaling(recipe, dtype, layout.channels);
  Tensor tensor(dtype, layout.shape);
  const Tensor fitted = Fitted(pixels, layout, recipe.fit);
  const int64_t top = (layout.height() - fitted.dim(0)) / 2;
  const int64_t left = (layout.width() - fitted.dim(1)) / 2;
  const int64_t area = layout.height() * layout.width();
  const double shift = dtype == DType::kInt8 && !recipe.normalization && recipe.mean.empty() ? 128 : 0;
  constexpr std::array<uint8_t, 3> kBorder = {kLetterboxGrey, kLetterboxGrey, kLetterboxGrey};
  for (int64_t position = 0; position < area; ++position) {
    const int64_t row = position / layout.width() - top;
    const int64_t column = position % layout.width() - left;
    const bool inside = row >= 0 && row < fitted.dim(0) && column >= 0 && column < fitted.dim(1);
    const uint8_t* rgb = inside ? fitted.data<uint8_t>() + (row * fitted.dim(1) + column) * 3 : kBorder.data();
    for (int64_t c = 0; c < layout.channels; ++c) {
      const double level = layout.channels == 1 ? std::round(0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2])
                                                : rgb[recipe.bgr ? 2 - c : c];
      const auto entry = static_cast<size_t>(c);
      tensor.SetReal(layout.channels_last ? position * layout.channels + c : c * area + position,
                     (level / scaling.range - scaling.mean[entry % scaling.mean.size()]) /
                             scaling.deviation[entry % scaling.deviation.size()] -
                         shift);
    }
  }
  return {tensor, Describe(pixels, layout, scaling, recipe) + (shift != 0 ? ", minus 128" : "")};
}

}  // namespace edgeinfer
