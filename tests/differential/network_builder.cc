#include "differential/network_builder.h"

#include <algorithm>
#include <cmath>

#include "base/checked.h"

namespace edgeinfer {
namespace {

// What the reference kernels spend on an element, and on a tap, in multiply-adds.
constexpr int64_t kElementCost = 40;
constexpr int64_t kTapCost = 4;

std::string Attributes(const Window& window) {
  std::string text = fmt::format("kernel_shape={}, strides={}", window.kernel, window.strides);
  if (window.dilations != Shape(window.rank(), 1)) text += fmt::format(", dilations={}", window.dilations);
  if (window.output_padding != Shape(window.rank(), 0))
    text += fmt::format(", output_padding={}", window.output_padding);
  if (window.ceil_mode) text += ", ceil_mode=1";
  if (window.auto_pad == AutoPad::kExplicit) return text + fmt::format(", pads={}", window.pads);
  return text + (window.auto_pad == AutoPad::kSameUpper ? ", auto_pad='SAME_UPPER'" : ", auto_pad='SAME_LOWER'");
}

FeatureMap Windowed(FeatureMap x, const Window& window, bool transposed = false) {
  for (Shape& sizes : x.sizes) {
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      sizes[axis] =
          (transposed ? window.ResolveTransposed(axis, sizes[axis]) : window.Resolve(axis, sizes[axis])).output;
    }
  }
  return x;
}

}  // namespace

int64_t FeatureMap::SmallestSize(size_t axis) const {
  int64_t smallest = sizes[0][axis];
  for (const Shape& run : sizes) smallest = std::min(smallest, run[axis]);
  return smallest;
}

std::vector<FeatureMap> NetworkBuilder::Split(const FeatureMap& x, int64_t first_channels) {
  std::vector<FeatureMap> parts = {{NewName(), first_channels, x.sizes, x.step},
                                   {NewName(), x.channels - first_channels, x.sizes, x.step}};
  text_ += fmt::format("{}, {} = Split<axis=1>({}, [{},{}]);\n", parts[0].name, parts[1].name, x.name,
                       parts[0].channels, parts[1].channels);
  return parts;
}

FeatureMap NetworkBuilder::Requantize(const FeatureMap& x, double step) {
  if (!quantized_) return x;
  if (step == 0) step = dice_.From({0x1p-4, 0x1p-5, 0x1p-5, 0x1p-6}) * scale_factor_;
  const int64_t middle = byte_type_[0] == 'u' ? 128 : 0;
  const int64_t offset = dice_.OneIn(3) ? 0 : dice_.OneIn(8) ? -128 : dice_.Between(-60, 30);
  const std::string scaling = fmt::format("{}, {}[]{{{}}}", step, byte_type_, middle + offset);
  FeatureMap y = Add(x, "DequantizeLinear(QuantizeLinear({0}, {1}), {1})", x.name, scaling);
  y.step = step;
  requantized_.push_back(y.name);
  return y;
}

std::string NetworkBuilder::RandomValueName() {
  if (quantized_) return requantized_[static_cast<size_t>(dice_.Between(0, std::ssize(requantized_) - 1))];
  return names_ == 0 ? "x" : fmt::format("v{}", dice_.Between(1, names_));
}

int64_t NetworkBuilder::RandomChannels() {
  if (dice_.OneIn(4)) return dice_.From({8, 16, 24, 32, 48, 64, 96});
  return dice_.Between(1, dice_.From({4, 20, 40, 70, 104}));
}

int64_t NetworkBuilder::Pixels(const FeatureMap& x) const {
  int64_t pixels = 0;
  for (size_t run = 0; run < batches_.size(); ++run) pixels += batches_[run] * ElementCount(x.sizes[run]);
  return pixels;
}

bool NetworkBuilder::Affords(const FeatureMap& x) const { return Pixels(x) * x.channels * kElementCost <= layer_work_; }

std::string NetworkBuilder::PerChannel(const FeatureMap& x) {
  Shape shape(x.spatial_rank() + 1, 1);
  shape[0] = x.channels;
  return fmt::format("float32{}", shape);
}

Window NetworkBuilder::RandomWindow(const FeatureMap& x, int64_t kernel, bool may_dilate) {
  const size_t rank = x.spatial_rank();
  const bool is_square = !dice_.OneIn(5);
  const bool pads_evenly = dice_.OneIn(2);
  Window window = Window().WithKernel(Shape(rank, kernel));
  for (size_t axis = 0; axis < rank; ++axis) {
    if (!is_square && dice_.OneIn(2)) window.kernel[axis] = dice_.Between(1, kernel);
    const bool repeats = is_square && axis > 0;
    window.strides[axis] = repeats ? window.strides[0] : dice_.From({1, 1, 1, 1, 2, 2, 2, 3});
    window.dilations[axis] = repeats ? window.dilations[0] : may_dilate && dice_.OneIn(6) ? dice_.Between(2, 3) : 1;
    const int64_t reach = (window.kernel[axis] - 1) * window.dilations[axis];
    window.pads[axis] = pads_evenly ? reach / 2 : dice_.Between(0, reach);
    const int64_t pad_end = pads_evenly ? reach / 2 : dice_.Between(0, reach);
    window.pads[axis + rank] = std::max(pad_end, reach + 1 - x.SmallestSize(axis) - window.pads[axis]);
  }
  if (dice_.OneIn(8)) window.auto_pad = dice_.From({AutoPad::kSameUpper, AutoPad::kSameLower});
  return window;
}

Window NetworkBuilder::SameSizeWindow(const FeatureMap& x, int64_t kernel) {
  const size_t rank = x.spatial_rank();
  Window window = Window().WithKernel(Shape(rank, kernel));
  window.dilations = Shape(rank, dice_.OneIn(10) ? 2 : 1);
  const int64_t reach = (kernel - 1) * window.dilations[0];
  for (size_t axis = 0; axis < rank; ++axis) {
    window.pads[axis] = dice_.OneIn(10) ? dice_.Between(0, reach) : reach / 2;
    window.pads[axis + rank] = reach - window.pads[axis];
  }
  return window;
}

std::string NetworkBuilder::Weights(const Shape& shape, size_t output_axis, int64_t terms) {
  const double largest = 2 / std::sqrt(static_cast<double>(terms));
  if (!quantized_) return fmt::format("float32{}*{:.3}", shape, largest);
  const double step = std::exp2(std::round(std::log2(largest / 128))) * scale_factor_;
  const bool is_unsigned = dice_.OneIn(4);
  const int64_t zero_point = (is_unsigned ? 128 : 0) + (dice_.OneIn(5) ? dice_.Between(-9, 9) : 0);
  const char* type = is_unsigned ? "uint8" : "int8";
  if (dice_.OneIn(2)) return fmt::format("DequantizeLinear({0}{1}, {2}, {0}[]{{{3}}})", type, shape, step, zero_point);
  return fmt::format("DequantizeLinear<axis={0}>({1}{2}, float32[{3}]{{{4},{5},{4}}}, {1}[{3}]{{{6}}})", output_axis,
                     type, shape, shape[output_axis], step, step / 2, zero_point);
}

std::string NetworkBuilder::Bias(int64_t channels) const {
  return quantized_ ? fmt::format("DequantizeLinear(int32[{}], 0.0625)", channels)
                    : fmt::format("float32[{}]*0.5", channels);
}

FeatureMap NetworkBuilder::Conv(const FeatureMap& x, ConvChoice choice) {
  const Window& window = choice.window;
  FeatureMap y = Windowed(x, window, choice.transposed);
  const int64_t inputs = x.channels / choice.group;
  const int64_t taps = ElementCount(window.kernel);
  if (choice.channels == 0) {
    const int64_t affordable = layer_work_ / (Pixels(y) * (taps * (inputs + kTapCost) + kElementCost));
    choice.channels = RoundUp(std::min(RandomChannels(), std::max<int64_t>(affordable, 1)), choice.group);
  }
  y.channels = choice.channels;
  Shape shape = choice.transposed ? Shape{x.channels, y.channels / choice.group} : Shape{y.channels, inputs};
  for (const int64_t size : window.kernel) shape.push_back(size);
  may_use_winograd_ = may_use_winograd_ || (taps > 1 && inputs > 1 && window.strides == Shape(window.rank(), 1));
  std::string operands = Weights(shape, choice.transposed ? 1 : 0, inputs * taps);
  if (!dice_.OneIn(4)) operands += ", " + Bias(y.channels);
  return Add(y, "{}<{}, group={}>({}, {})", choice.transposed ? "ConvTranspose" : "Conv", Attributes(window),
             choice.group, x.name, operands);
}

FeatureMap NetworkBuilder::Pool(const FeatureMap& x, const char* type, const Window& window, bool count_padding) {
  return Add(Windowed(x, window), "{}<{}{}>({})", type, Attributes(window),
             count_padding ? ", count_include_pad=1" : "", x.name);
}

FeatureMap NetworkBuilder::GlobalAverage(const FeatureMap& x) {
  FeatureMap y = x;
  for (Shape& sizes : y.sizes) sizes = Shape(sizes.size(), 1);
  if (!dice_.OneIn(3)) return Add(y, "GlobalAveragePool({})", x.name);
  return Add(y, "ReduceMean<axes={}>({})", x.spatial_rank() == 1 ? "[2]" : "[2,3]", x.name);
}

FeatureMap NetworkBuilder::Dense(const FeatureMap& x) {
  FeatureMap y = x;
  y.channels = std::min(RandomChannels(), std::max<int64_t>(layer_work_ / (16 * x.channels), 1));
  const int64_t form = dice_.Between(0, 3);
  const std::string weights =
      form == 0 ? Weights({y.channels, x.channels}, 0, x.channels) : Weights({x.channels, y.channels}, 1, x.channels);
  if (form <= 1) return Add(y, "Gemm<transB={}>({}, {}, {})", 1 - form, x.name, weights, Bias(y.channels));
  y = Add(y, "MatMul({}, {})", x.name, weights);
  return form == 2 ? y : Add(y, "Add({}, {})", y.name, Bias(y.channels));
}

}  // namespace edgeinfer
