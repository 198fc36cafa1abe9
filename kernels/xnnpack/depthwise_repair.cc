#include "kernels/xnnpack/depthwise_repair.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/micro/loops/loops.h"

namespace edgeinfer {
namespace {

// XNNPACK has kernels of exactly these sizes on every target.
constexpr std::array<int64_t, 4> kExactTapCounts = {3, 4, 9, 25};

}  // namespace

DepthwiseRepair::DepthwiseRepair(const ConvLayer& layer) : clamp_(layer.clamp) {
  const bool is_depthwise = !layer.transposed && layer.weights.dim(0) == layer.groups && layer.weights.dim(1) == 1;
  const int64_t taps = ElementCount(layer.window.kernel);
  if (!is_depthwise || layer.quantization || std::count(kExactTapCounts.begin(), kExactTapCounts.end(), taps) > 0)
    return;
  weights_ = layer.weights;
  bias_ = layer.bias;
}

void DepthwiseRepair::Apply(const Plane& plane, const Tensor& x, Tensor& y) const {
  if (!weights_.defined()) return;
  auto* results = y.data<float>();
  float sum = 0;
  BestLoops().reduce_rows(ReduceLoop::kSum, results, &sum, 1, ToSize(y.count()), 1);
  for (int64_t i = 0; std::isnan(sum) && i < y.count(); ++i) {
    if (std::isnan(results[i])) results[i] = Convolve(plane, x.data<float>(), i);
  }
}

float DepthwiseRepair::Convolve(const Plane& plane, const float* x, int64_t position) const {
  const WindowAxis& h = plane.rows;
  const WindowAxis& w = plane.columns;
  const int64_t channel = position % plane.channels;
  const int64_t pixel = position / plane.channels;
  const int64_t image = pixel / w.output / h.output;
  float sum = bias_.defined() ? bias_.data<float>()[channel] : 0;
  for (int64_t tap = 0; tap < plane.taps(); ++tap) {
    const int64_t row = h.InputPosition(pixel / w.output % h.output, tap / w.kernel);
    const int64_t column = w.InputPosition(pixel % w.output, tap % w.kernel);
    if (row < 0 || row >= h.input || column < 0 || column >= w.input) continue;
    sum += x[((image * h.input + row) * w.input + column) * plane.channels + channel] *
           weights_.data<float>()[channel * plane.taps() + tap];
  }
  return clamp_(sum);
}

}  // namespace edgeinfer
