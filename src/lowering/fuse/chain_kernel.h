#pragma once

#include "kernels/kernel.h"
#include "lowering/fuse/fusion.h"
#include "lowering/kernel_options.h"

namespace edgeinfer {

// Its inputs are FusedInputs(members).
KernelPtr BuildChainKernel(const std::vector<FusedNode>& members, const KernelOptions& options);

}  // namespace edgeinfer
