// Softmax and normalizations, in float32. Each asks for its geometry when shapes change.
#pragma once

#include "kernels/nodes/reduction.h"

namespace edgeinfer {

KernelPtr MakeSoftmaxKernel(SplitFinder split, bool logarithm);
// Input 1, and input 2 if present, have one value per element of a row.
KernelPtr MakeLayerNormKernel(SplitFinder split, float epsilon, bool centered);
// Inputs 1 and 2 have one value per channel. No `groups` means one per channel.
KernelPtr MakeGroupNormKernel(bool channels_last, std::optional<int64_t> groups, float epsilon);
// The same with the means and variances in inputs 3 and 4.
KernelPtr MakeBatchNormKernel(bool channels_last, float epsilon);

}  // namespace edgeinfer
