#include "kernels/chains/epilogue.h"

#include <array>
#include <cstring>

namespace edgeinfer {
namespace {

// Per output, in multiply-adds.
constexpr double kRealFinishWork = 4;
constexpr double kInt8FinishWork = 6;
constexpr double kActivationWork = 12;

}  // namespace

Tensor PadGroups(DType dtype, const Tensor& values, size_t groups, size_t padded) {
  Tensor result = Tensor::Zeros(dtype, {static_cast<int64_t>(groups), static_cast<int64_t>(padded)});
  const size_t bytes = values.defined() ? ToSize(values.byte_count()) / groups : 0;
  for (size_t group = 0; bytes > 0 && group < groups; ++group)
    std::memcpy(result.bytes() + group * padded * result.element_size(), values.bytes() + group * bytes, bytes);
  return result;
}

Tensor InTypeOf(const Tiles& tiles, const Tensor& floats) {
  if (tiles.from_float == nullptr) return floats;
  Tensor halves(DType::kFloat16, floats.shape());
  tiles.from_float(floats.data<float>(), halves.bytes(), ToSize(floats.count()));
  return halves;
}

void Activate(const Tiles& tiles, const Activation& activation, const std::byte* x, size_t x_stride, std::byte* y,
              size_t y_stride, size_t pixels, size_t channels) {
  const bool dense = x_stride == channels && y_stride == channels;
  const size_t length = dense ? pixels * channels : channels;
  const size_t size = tiles.element_size;
  for (size_t run = 0; run < (dense ? 1 : pixels); ++run, x += x_stride * size, y += y_stride * size) {
    if (tiles.to_float == nullptr) {
      activation(reinterpret_cast<const float*>(x), reinterpret_cast<float*>(y), length);
      continue;
    }
    std::array<float, 512> floats;
    for (size_t first = 0; first < length; first += floats.size()) {
      const size_t count = std::min(floats.size(), length - first);
      tiles.to_float(x + first * size, floats.data(), count);
      activation(floats.data(), floats.data(), count);
      tiles.from_float(floats.data(), y + first * size, count);
    }
  }
}

Epilogue::Epilogue(const Tiles& tiles, const ConvLayer& layer, const EpilogueSteps& steps, size_t channels,
                   size_t groups, size_t lanes)
    : tiles_(tiles), steps_(steps), padded_(RoundUp(channels / groups, lanes)) {
  finish_.min = layer.clamp.min;
  finish_.max = layer.clamp.max;
  if (!layer.quantization) {
    bias_ = InTypeOf(tiles, PadGroups(DType::kFloat32, layer.bias, groups, padded_));
    return;
  }
  const LayerQuantization& q = *layer.quantization;
  std::vector<float> scales = q.weight_scales;
  for (float& scale : scales) scale = q.input.scale * scale / q.output.scale;
  bias_ = PadGroups(DType::kInt32, layer.bias, groups, padded_);
  scales_ = PadGroups(DType::kFloat32, Tensor::FromFloats(scales), groups, padded_);
  finish_.zero_point = q.output.zero_point;
  input_zero_point_ = q.input.zero_point;
}

Finish Epilogue::FinishFor(size_t group, size_t column) const {
  Finish finish = finish_;
  if (scales_.defined()) finish.scales = scales_.data<float>() + group * padded_ + column;
  return finish;
}

double Epilogue::work_per_output() const {
  return (scales_.defined() ? kInt8FinishWork : kRealFinishWork) + (activates() ? kActivationWork : 0);
}

void Epilogue::AbsorbZeroPoint(size_t group, size_t column, int32_t weight_sum) {
  // The sums wrap around, and so come out right even if this does.
  bias_.data<uint32_t>()[group * padded_ + column] -=
      static_cast<uint32_t>(input_zero_point_ + tiles_.gemm_input_offset) * static_cast<uint32_t>(weight_sum);
}

void Epilogue::Activate(std::byte* y, size_t stride, size_t pixels, size_t channels) const {
  if (steps_.activation) edgeinfer::Activate(tiles_, *steps_.activation, y, stride, y, stride, pixels, channels);
}

}  // namespace edgeinfer
