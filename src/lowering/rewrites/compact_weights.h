// Keeps weights in the format that their file has, and large tables in the file itself.
#pragma once

#include "graph/model.h"
#include "lowering/kernel_options.h"

namespace edgeinfer {

// Comes before the transformer stage, whose folding would widen them. It leaves no deferred tensor.
void KeepWeightsCompact(Model& model, const KernelOptions& options);

// For the tensors that ReadWeights::kDeferLarge has left in their files.
int64_t DeferredBytes(const Graph& graph);
void ReadDeferredTensors(Graph& graph);

}  // namespace edgeinfer
