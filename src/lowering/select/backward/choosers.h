// The kernel table's rows for the operators of a training graph.
#pragma once

#include "graph/graph.h"
#include "kernels/kernel.h"
#include "ops/operator.h"

namespace edgeinfer {

inline constexpr const char* kConvProducts = "edgeinfer.ConvToNarrow|edgeinfer.ConvToWeights|edgeinfer.ConvToWide";
inline constexpr const char* kChannelNorms =
    "edgeinfer.ChannelMoments|edgeinfer.ChannelNorm|edgeinfer.ChannelNormGradient|edgeinfer.ChannelNormSums";

KernelChoice ChooseProduct(const Node& node, const Operator& op);
KernelChoice ChooseDepthwiseProduct(const Node& node, const Operator& op);
KernelChoice ChooseConvProduct(const Node& node, const Operator& op);
KernelChoice ChoosePoolGradient(const Node& node, const Operator& op);
KernelChoice ChooseChannelNorm(const Node& node, const Operator& op);
KernelChoice ChooseActivationGradient(const Node& node, const Operator& op);
KernelChoice ChooseKeyedDropout(const Node& node, const Operator& op);
KernelChoice ChooseResizeGradient(const Node& node, const Operator& op);
KernelChoice ChoosePositions(const Node& node, const Operator& op);
KernelChoice ChooseScatterAdd(const Node& node, const Operator& op);
KernelChoice ChooseRecurrence(const Node& node, const Operator& op);

}  // namespace edgeinfer
