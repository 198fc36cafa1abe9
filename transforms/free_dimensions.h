#pragma once

#include "graph/model.h"
#include "transforms/config.h"

namespace edgeinfer {

// Fixes the free dimensions of the inputs that `config` names. Fails on a name that the model does not have.
void OverrideFreeDimensions(Graph& graph, const TransformConfig& config);

// Makes the outputs' declared types say what inference has proved, keeping the file's names for what stays free.
void DeclareInferredOutputs(Graph& graph);

}  // namespace edgeinfer
