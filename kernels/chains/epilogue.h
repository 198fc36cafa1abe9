#pragma once

#include "kernels/chains/stages.h"

namespace edgeinfer {

// `values` may be undefined for zeros. Each of `groups` equal parts is padded with zeros to `padded` elements.
Tensor PadGroups(DType dtype, const Tensor& values, size_t groups, size_t padded);
// Float32 values in the type of `tiles`.
Tensor InTypeOf(const Tiles& tiles, const Tensor& floats);

// On `pixels` pixels of `channels` channels. Strides count elements, and y may be x.
void Activate(const Tiles& tiles, const Activation& activation, const std::byte* x, size_t x_stride, std::byte* y,
              size_t y_stride, size_t pixels, size_t channels);

// Everything about a layer but its weights: the bias, the scales, the clamp and the activation.
class Epilogue {
 public:
  // Each group's channels are padded to a multiple of `lanes`.
  Epilogue(const Tiles& tiles, const ConvLayer& layer, const EpilogueSteps& steps, size_t channels, size_t groups,
           size_t lanes);

  // For the channels from `column` of a group on.
  const void* Bias(size_t group, size_t column) const {
    return bias_.bytes() + (group * padded_ + column) * bias_.element_size();
  }
  Finish FinishFor(size_t group, size_t column) const;
  int32_t input_zero_point() const { return input_zero_point_; }
  bool adds_second() const { return steps_.adds_second; }
  bool activates() const { return steps_.activation.has_value(); }
  double work_per_output() const;

  // For a kernel that multiplies int8 inputs as they are: takes zero point x (the sum of a channel's weights) away.
  void AbsorbZeroPoint(size_t group, size_t column, int32_t weight_sum);

  void Activate(std::byte* y, size_t stride, size_t pixels, size_t channels) const;

 private:
  const Tiles& tiles_;
  EpilogueSteps steps_;
  size_t padded_;
  Tensor bias_;
  Tensor scales_;
  Finish finish_{};
  int32_t input_zero_point_ = 0;
};

}  // namespace edgeinfer
