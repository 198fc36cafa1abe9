#pragma once

#include "graph/model.h"

namespace edgeinfer {

inline constexpr int64_t kPerChannelOpset = 13;
inline constexpr int64_t kBlockOpset = 21;

// Rewrites the nodes whose form differs in `opset`, which is one of those two, unless the model's is already as new.
// It needs inferred types. Fails, naming the node, where the new opset has no such operator.
void RaiseOpset(Model& model, int64_t opset);

}  // namespace edgeinfer
