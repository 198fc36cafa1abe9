// Reads nodes as the kernels' descriptions of layers.
#pragma once

#include "graph/graph.h"
#include "kernels/layer.h"
#include "kernels/nodes/elementwise.h"
#include "ops/operator.h"

namespace edgeinfer {

// A float32 or int8 layer with constant weights, on channels-last data of one or two spatial axes.
std::optional<ConvLayer> ConvLayerOf(const Node& node, const Operator& op);
// A float32 or int8 product with a constant matrix, and at most a constant row as its bias.
std::optional<DenseLayer> DenseLayerOf(const Node& node, const Operator& op);
// A float32 function of the first input's elements.
std::optional<Activation> ActivationOf(const Node& node, const Operator& op);

}  // namespace edgeinfer
