#pragma once

#include "kernels/kernel.h"
#include "lowering/fuse/chain_members.h"

namespace edgeinfer {

struct FusedAttention {
  std::vector<FusedNode> members;
  KernelPtr kernel;  // Its inputs are FusedInputs(members).
};

// MatMul, perhaps a scale and a mask, Softmax and MatMul, if they follow one another from `first` on.
std::optional<FusedAttention> FindAttention(Node& first);

}  // namespace edgeinfer
