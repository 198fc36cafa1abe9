#pragma once

#include "base/window.h"
#include "kernels/kernel.h"

namespace edgeinfer {

// Where a node has its optional inputs. With a factor, one or one per column, the result is float32.
struct Int8MatMulInputs {
  size_t zero_point = 2;
  size_t factor = SIZE_MAX;
  size_t bias = SIZE_MAX;
};

// MatMulInteger with a constant matrix, or ConvInteger without groups, on the int8 tiles: 8-bit data and weights of
// either sign and with any zero points give exact int32 sums.
// `zero_points` are the weights', and may be undefined. A 1x1 convolution needs no `window`.
KernelChoice MakeInt8MatMulKernel(const Tensor& weights, bool weights_by_output, const Tensor& zero_points,
                                  Int8MatMulInputs inputs = {}, const std::optional<Window>& window = {});

}  // namespace edgeinfer
