#pragma once

#include <functional>
#include <vector>

#include "base/resampling.h"
#include "kernels/kernel.h"

namespace edgeinfer {

// Any layout. Nearest-neighbour resizing works on every type, interpolation on float32. No position may be outside.
KernelPtr MakeResizeKernel(std::function<std::vector<AxisResampling>(Inputs)> resamplings);

}  // namespace edgeinfer
