// Kernels that read a channels-last float32 feature map at computed, fractional positions.
#pragma once

#include <functional>

#include "base/resampling.h"
#include "kernels/kernel.h"
#include "kernels/micro/loops/loops.h"

namespace edgeinfer {

// With the inputs of GridSample. `axis` describes every spatial axis, except for its size and stride.
KernelPtr MakeGridSampleKernel(const GridAxis& axis);

// Where the bins of a region lie along an axis, 0 being the rows. It fails if the region is too large.
using BinFinder = std::function<RegionBins(const Tensor& regions, int64_t region, size_t axis)>;

// With the inputs of RoiAlign.
KernelPtr MakeRoiAlignKernel(BinFinder bins, bool takes_max);

}  // namespace edgeinfer
