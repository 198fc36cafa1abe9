// ConvInteger and MatMulInteger, for any zero points: both sides lose theirs as they are widened to int16, so the
// products are exact. The inputs are those of the ONNX operators.
#pragma once

#include "base/window.h"
#include "kernels/kernel.h"

namespace edgeinfer {

// On channels-last data. `zero_points` may be undefined, one value, or one per output channel.
KernelChoice MakeInt16ConvKernel(const Window& window, int64_t groups, const Tensor& weights,
                                 const Tensor& zero_points);

// With constant `weights`, a matrix, which it packs once; or, if they are undefined, with a second input that it
// packs on every run.
KernelChoice MakeInt16MatMulKernel(const Tensor& weights, const Tensor& zero_points);

}  // namespace edgeinfer
