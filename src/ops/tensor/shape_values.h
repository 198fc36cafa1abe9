#pragma once

#include "graph/graph.h"
#include "ops/operator.h"

namespace edgeinfer {

// Follows sizes from Shape through Gather, Concat, Mul and the like: sets `elements` of the node's outputs, whose
// types are already inferred, where they are short integer tensors about which something is known.
void PropagateShapeValues(Node& node, const Operator& op);

}  // namespace edgeinfer
