#pragma once

#include "lowering/fuse/fusion.h"

namespace edgeinfer {

bool IsComputedBy(const std::vector<FusedNode>& members, const Value* value);

// The inputs of a fusion's step: those of its members that no member computes, in order, with omitted ones.
std::vector<Use> FusedInputs(const std::vector<FusedNode>& members);

// An operator that is the members in turn. It takes their operators. Its reference kernel needs their weights, and
// applies no clamp.
std::unique_ptr<Operator> MakeFusedOperator(std::vector<FusedNode>& members);

}  // namespace edgeinfer
