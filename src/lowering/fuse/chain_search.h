#pragma once

#include <optional>
#include <unordered_map>

#include "lowering/fuse/fusion.h"

namespace edgeinfer {

// The nodes that a fusion may still take, with their positions in the graph.
using FreeNodes = std::unordered_map<const Node*, size_t>;

// The chain (see kernels/chains/chain.h) that starts at `first`, which is the earliest free node.
std::optional<Fusion> FindChain(Node& first, const FreeNodes& free);

}  // namespace edgeinfer
