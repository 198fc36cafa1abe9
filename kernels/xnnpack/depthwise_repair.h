// XNNPACK's depthwise kernels take a fixed number of taps. They fill a smaller window up with taps of weight zero,
// which read the next window's pixels, and zero times a NaN or an infinity is NaN. This recomputes such results.
#pragma once

#include "kernels/layer.h"
#include "kernels/plane.h"

namespace edgeinfer {

class DepthwiseRepair {
 public:
  // It keeps the weights, which are few, only if the layer is a float32 depthwise convolution with spare taps.
  explicit DepthwiseRepair(const ConvLayer& layer);

  void Apply(const Plane& plane, const Tensor& x, Tensor& y) const;

 private:
  float Convolve(const Plane& plane, const float* x, int64_t position) const;

  Tensor weights_;
  Tensor bias_;
  Clamp clamp_;
};

}  // namespace edgeinfer
