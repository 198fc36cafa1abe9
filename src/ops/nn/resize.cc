// Coordinates are computed in float32, as exporters' frameworks and ONNX Runtime do: at a tie, another precision
// would pick another nearest neighbour.
#include "ops/nn/resize.h"

#include <algorithm>
#include <cmath>

#include "base/checked.h"
#include "base/memory.h"
#include "ops/axes.h"
#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {

struct Resize::AxisScaling {
  Dim input;
  Dim output;
  float scale = 1;
  float roi_start = 0;
  float roi_end = 1;
};

namespace {

constexpr size_t kRoi = 1;
constexpr size_t kSizes = 3;

Dim ScaledSize(const Dim& size, float scale) {
  Require(scale > 0 && scale < 0x1p31F, "scale {} is not positive, or is too large", scale);
  if (size.is_number()) {
    const float length = scale * static_cast<float>(size.number());
    Require(length < 0x1p62F, "size {} scaled by {} is too large", size, scale);
    return scale == 1 ? size : static_cast<int64_t>(length);
  }
  return scale == std::floor(scale) ? size * static_cast<int64_t>(scale) : Dim();
}

double WeightedSum(const Tensor& x, const Shape& strides, const std::vector<AxisResampling>& axes, const Shape& index,
                   size_t axis, int64_t offset) {
  if (axis == axes.size()) return x.Real(offset);
  const AxisResampling& a = axes[axis];
  double sum = 0;
  for (size_t k = static_cast<size_t>(index[axis]) * a.taps, end = k + a.taps; k < end; ++k) {
    if (a.weights[k] != 0)
      sum += a.weights[k] * WeightedSum(x, strides, axes, index, axis + 1, offset + a.positions[k] * strides[axis]);
  }
  return sum;
}

void StoreRounded(Tensor& y, int64_t i, double value) {
  if (IsFloat(y.dtype())) return y.SetReal(i, value);
  const double range = std::ldexp(1, StoredBits(y.dtype()));
  const double lowest = kSigned.contains(y.dtype()) ? -range / 2 : 0;
  y.SetReal(i, std::clamp(std::nearbyint(value), lowest, lowest + range - 1));
}

constexpr OpSpec kResizeRows[] = {
    {"Resize", 10, "Trfl>T", kArithmetic, Parse<Resize>, kMapsAxes},
    {"Upsample", 7, "Tf>T", kArithmetic, Parse<Resize>, kMapsAxes},
};

}  // namespace

Resize::Resize(NodeView& node) {
  const int choice = node.Choice<int>("mode", {"nearest", "linear", "cubic", "bilinear"});
  mode = choice == 3 ? Mode::kLinear : static_cast<Mode>(choice);
  if (node.opset() < 9) scales_attribute = node.Floats("scales");
  if (node.opset() < 11 || (node.input_count() == 2 && node.has_input(1))) return;
  scales_input = 2;
  coordinates = node.Choice<Coordinates>("coordinate_transformation_mode",
                                         {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                          "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"});
  rounding = node.Choice<Rounding>("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  aspect = node.Choice<Aspect>("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  cubic_a = node.Float("cubic_coeff_a", cubic_a);
  extrapolation = node.Float("extrapolation_value", 0.0F);
  exclude_outside = node.Flag("exclude_outside");
  antialias = node.Flag("antialias");
  axes = IntList(node.Ints("axes"));
}

std::vector<Resize::AxisScaling> Resize::Scalings(const Dims& input, const Tensor* scales, const Tensor* sizes) const {
  const Shape resized = ResolveAxes(*this, axes, input.size());
  const bool by_sizes = sizes != nullptr && sizes->count() > 0;
  const int64_t given = by_sizes ? sizes->count() : scales != nullptr ? scales->count() : std::ssize(scales_attribute);
  Require(given == std::ssize(resized), "it needs {} scales or sizes, but has {}", resized.size(), given);
  std::vector<AxisScaling> result;
  for (const Dim& size : input) result.push_back({size, size});
  std::optional<float> common;
  for (size_t i = 0; i < resized.size(); ++i) {
    AxisScaling& a = result[static_cast<size_t>(resized[i])];
    const auto entry = static_cast<int64_t>(i);
    if (!by_sizes) {
      a.scale = scales != nullptr ? static_cast<float>(scales->Real(entry)) : scales_attribute[i];
      a.output = ScaledSize(a.input, a.scale);
      continue;
    }
    a.output = sizes->Integer(entry);
    Require(!(a.input == 0) || a.output == 0, "an empty axis cannot be resized to {}", a.output);
    if (a.input.is_number() && a.input.number() > 0)
      a.scale = static_cast<float>(a.output.number()) / static_cast<float>(a.input.number());
    common = aspect == Aspect::kNotLarger ? std::min(a.scale, common.value_or(a.scale))
                                          : std::max(a.scale, common.value_or(a.scale));
  }
  if (!common || aspect == Aspect::kStretch) return result;
  for (const int64_t axis : resized) {
    AxisScaling& a = result[static_cast<size_t>(axis)];
    a.scale = *common;
    a.output = ToNumbers(input) ? Dim(std::llround(a.scale * static_cast<float>(a.input.number()))) : Dim();
  }
  return result;
}

void Resize::Infer(const Operands& in, Results out) const {
  Dims& shape = out[0].shape.emplace(in[0].shape());
  const Shape resized = ResolveAxes(*this, axes, shape.size());
  if (coordinates == Coordinates::kCrop) {
    Require(in.has(kRoi), "tf_crop_and_resize needs the roi input");
    in.RequireShape(kRoi, "roi", {2 * std::ssize(resized)});
  }
  const auto pending = [&](size_t i) { return in.has(i) && in[i].value == nullptr && !(in[i].count() == 0); };
  const auto value = [&](size_t i) { return in.has(i) ? in[i].value : nullptr; };
  if (pending(scales_input) || pending(kSizes)) {
    Dims sizes = in.has(kSizes) && aspect == Aspect::kStretch ? in[kSizes].Elements().value_or(Dims()) : Dims();
    if (sizes.size() != resized.size()) sizes = Dims(resized.size());
    for (size_t i = 0; i < resized.size(); ++i) shape[static_cast<size_t>(resized[i])] = sizes[i];
    return;
  }
  const std::vector<AxisScaling> scalings = Scalings(shape, value(scales_input), value(kSizes));
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = scalings[axis].output;
}

float Resize::InputCoordinate(const AxisScaling& axis, int64_t position) const {
  const auto x = static_cast<float>(position);
  const auto input = static_cast<float>(axis.input.number());
  const auto output = static_cast<float>(axis.output.number());
  const float half_pixel = (x + 0.5F) / axis.scale - 0.5F;
  switch (coordinates) {
    case Coordinates::kHalfPixel:
      return half_pixel;
    case Coordinates::kHalfPixelSymmetric:
      return input / 2 * (1 - output / (axis.scale * input)) + half_pixel;
    case Coordinates::kPytorchHalfPixel:
      return output > 1 ? half_pixel : 0;
    case Coordinates::kAlignCorners:
      return output > 1 ? x * (input - 1) / (output - 1) : 0;
    case Coordinates::kAsymmetric:
      return x / axis.scale;
    case Coordinates::kTfHalfPixel:
      return (x + 0.5F) / axis.scale;
    case Coordinates::kCrop:
      break;
  }
  if (output <= 1) return 0.5F * (axis.roi_start + axis.roi_end) * (input - 1);
  return axis.roi_start * (input - 1) + x * (axis.roi_end - axis.roi_start) * (input - 1) / (output - 1);
}

int64_t Resize::Nearest(float coordinate, float scale) const {
  switch (rounding) {
    case Rounding::kPreferFloor:
      return static_cast<int64_t>(std::ceil(coordinate - 0.5));
    case Rounding::kPreferCeil:
      return static_cast<int64_t>(std::floor(coordinate + 0.5));
    case Rounding::kFloor:
      return static_cast<int64_t>(std::floor(coordinate));
    case Rounding::kCeil:
      return static_cast<int64_t>(std::ceil(coordinate));
    case Rounding::kLegacy:
      break;
  }
  return static_cast<int64_t>(scale < 1 ? std::ceil(coordinate) : std::floor(coordinate));
}

double Resize::Weight(double distance) const {
  const double d = std::abs(distance);
  if (mode == Mode::kLinear) return std::max(0.0, 1 - d);
  if (d <= 1) return ((cubic_a + 2.0) * d - (cubic_a + 3.0)) * d * d + 1;
  return d < 2 ? ((d - 5) * d + 8) * d * cubic_a - 4.0 * cubic_a : 0;
}

AxisResampling Resize::Resample(const AxisScaling& axis) const {
  const int64_t last = axis.input.number() - 1;
  const bool crops = coordinates == Coordinates::kCrop && (axis.roi_start != 0 || axis.roi_end != 1);
  AxisResampling result;
  result.identity = axis.scale == 1 && axis.input == axis.output && !crops;
  const bool one_tap = result.identity || mode == Mode::kNearest;
  // Antialiasing stretches the filter by the reduction factor.
  const double stretch = antialias ? std::min(1.0F, axis.scale) : 1;
  const auto reach = static_cast<int64_t>(std::ceil((mode == Mode::kCubic ? 2 : 1) / stretch));
  result.taps = one_tap ? 1 : ToSize(2 * reach);
  RequireMachineCanHold(
      CheckedMul(CheckedMul(axis.output.number(), one_tap ? 1 : 2 * reach), sizeof(int64_t) + sizeof(double)));
  for (int64_t position = 0; position < axis.output.number(); ++position) {
    float x = InputCoordinate(axis, position);
    if (crops) result.outside.push_back(!(x >= 0 && x <= static_cast<float>(last)));
    if (crops && result.outside.back()) x = 0;
    if (one_tap) {
      result.positions.push_back(result.identity ? position : std::clamp<int64_t>(Nearest(x, axis.scale), 0, last));
      result.weights.push_back(1);
      continue;
    }
    double total = 0;
    const auto below = static_cast<int64_t>(std::floor(x));
    for (int64_t read = below - reach + 1; read <= below + reach; ++read) {
      const bool dropped = exclude_outside && (read < 0 || read > last);
      result.positions.push_back(std::clamp<int64_t>(read, 0, last));
      total += result.weights.emplace_back(dropped ? 0 : Weight((static_cast<double>(read) - x) * stretch));
    }
    for (double& weight : std::span(result.weights).last(result.taps)) weight /= total;
  }
  return result;
}

std::vector<AxisResampling> Resize::Resamplings(Inputs in) const {
  std::vector<AxisScaling> scalings =
      Scalings(ToDims(in[0].shape()), in.has(scales_input) ? &in[scales_input] : nullptr,
               in.has(kSizes) ? &in[kSizes] : nullptr);
  const Shape resized = ResolveAxes(*this, axes, scalings.size());
  for (int64_t i = 0; coordinates == Coordinates::kCrop && i < std::ssize(resized); ++i) {
    AxisScaling& a = scalings[static_cast<size_t>(resized[static_cast<size_t>(i)])];
    a.roi_start = static_cast<float>(in[kRoi].Real(i));
    a.roi_end = static_cast<float>(in[kRoi].Real(i + std::ssize(resized)));
  }
  std::vector<AxisResampling> result;
  result.reserve(scalings.size());
  for (const AxisScaling& scaling : scalings) result.push_back(Resample(scaling));
  return result;
}

void Resize::Run(Inputs in, Outputs out) const {
  const std::vector<AxisResampling> resamplings = Resamplings(in);
  const Shape strides = DenseStrides(in[0].shape());
  ForEachIndex(out[0].shape(), [&](const Shape& index, int64_t i) {
    int64_t nearest = 0;
    for (size_t axis = 0; axis < index.size(); ++axis) {
      const AxisResampling& a = resamplings[axis];
      const auto position = static_cast<size_t>(index[axis]);
      if (!a.outside.empty() && a.outside[position]) return out[0].SetReal(i, extrapolation);
      nearest += a.positions[position] * strides[axis];
    }
    if (mode == Mode::kNearest) return out[0].SetElement(i, in[0], nearest);
    StoreRounded(out[0], i, WeightedSum(in[0], strides, resamplings, index, 0, 0));
  });
}

OpGroup ResizeOps() { return kResizeRows; }

}  // namespace edgeinfer
