// Reads nodes as the kernels' descriptions of layers.
#pragma once

#include "graph/graph.h"
#include "kernels/layer.h"
#include "kernels/nodes/elementwise.h"
#include "ops/operator.h"

namespace edgeinfer {

inline constexpr Refusal kNotFloat32 = {"its data is not float32"};
inline constexpr Refusal kComputedWeights = {"its weights or bias are computed"};
// Any other node that slides a window is channels-last.
inline constexpr Refusal kOtherSpatialRank = {"it has too many spatial axes, or its rank is unknown"};
inline constexpr Refusal kLegacyBroadcast = {"it broadcasts by an axis attribute, as in opset 6"};

// Of a convolution: float32 or int8, with constant weights, on channels-last data of up to three spatial axes.
OrRefusal<ConvLayer> ConvLayerOf(const Node& node, const Operator& op);
// Of a matrix product: float32 or int8, with a constant matrix, and at most a constant row as its bias.
OrRefusal<DenseLayer> DenseLayerOf(const Node& node, const Operator& op);

// Whether ActivationOf() may be asked about this operator.
bool MayBeActivation(const OpSpec& spec);
// A float32 function of the first input's elements.
OrRefusal<Activation> ActivationOf(const Node& node, const Operator& op);

}  // namespace edgeinfer
