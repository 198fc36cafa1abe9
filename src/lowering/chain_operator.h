#pragma once

#include "lowering/chain_members.h"

namespace edgeinfer {

// The inputs of a chain's step: those of its members that no member computes, in order, with omitted ones.
std::vector<Use> ChainInputs(const std::vector<ChainMember>& members);

// An operator whose shape rule is those of the members in turn. It takes their operators, and has no reference kernel.
std::unique_ptr<Operator> MakeChainOperator(std::vector<ChainMember>& members);

}  // namespace edgeinfer
