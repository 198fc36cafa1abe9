#pragma once

#include "kernels/kernel.h"
#include "lowering/fuse/chain_members.h"
#include "lowering/kernel_options.h"

namespace edgeinfer {

// Its inputs are ChainInputs(members).
KernelPtr BuildChainKernel(const std::vector<ChainMember>& members, const KernelOptions& options);

}  // namespace edgeinfer
