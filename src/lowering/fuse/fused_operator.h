#pragma once

#include "lowering/fuse/chain_members.h"

namespace edgeinfer {

// The inputs of a chain's step: those of its members that no member computes, in order, with omitted ones.
std::vector<Use> FusedInputs(const std::vector<FusedNode>& members);

// An operator that is the members in turn. It takes their operators. Its reference kernel needs their weights, and
// applies no clamp.
std::unique_ptr<Operator> MakeFusedOperator(std::vector<FusedNode>& members);

}  // namespace edgeinfer
