#pragma once

#include "graph/graph.h"
#include "kernels/kernel.h"
#include "ops/operator.h"

namespace edgeinfer {

// The fast kernel for a node, or null to use its reference kernel. Each chooser lists what it accepts and declines
// the rest. The kernel may refer to `op`, but not to `node`.
KernelPtr ChooseKernel(const Node& node, const Operator& op);

KernelPtr ChooseElementwiseKernel(const Node& node, const Operator& op);
KernelPtr ChooseLayerKernel(const Node& node, const Operator& op);
KernelPtr ChooseMovementKernel(const Node& node, const Operator& op);
KernelPtr ChooseQuantizedKernel(const Node& node, const Operator& op);
KernelPtr ChooseReductionKernel(const Node& node, const Operator& op);

}  // namespace edgeinfer
