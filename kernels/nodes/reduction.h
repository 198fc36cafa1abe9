// Float32 kernels along axes. Each asks for its geometry when shapes change.
#pragma once

#include <functional>

#include "kernels/kernel.h"
#include "kernels/micro/loops/loops.h"

namespace edgeinfer {

using SplitFinder = std::function<OrRefusal<AxisSplit>(Inputs)>;

KernelPtr MakeReduceKernel(SplitFinder split, ReduceLoop kind, bool mean);
KernelPtr MakeSoftmaxKernel(SplitFinder split, bool logarithm);
// Input 1, and input 2 if present, have one value per element of a row.
KernelPtr MakeLayerNormKernel(SplitFinder split, float epsilon, bool centered);
// The data is channels-last, and inputs 1 and 2 have one value per channel. No `groups` means one per channel.
KernelPtr MakeGroupNormKernel(std::optional<int64_t> groups, float epsilon);

}  // namespace edgeinfer
