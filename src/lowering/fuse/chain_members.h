// Which nodes can be part of a chain (see kernels/chains/chain.h), and where chains begin and end.
#pragma once

#include <memory>
#include <vector>

#include "graph/graph.h"
#include "kernels/micro/tiles/tiles.h"
#include "ops/operator.h"

namespace edgeinfer {

struct FusedNode {
  enum Role {
    kConv,
    kDense,
    kMaxPool,
    kActivation,
    kCombine,
    kInt8Sum,
    kConcat,
    kChannels,
    kShuffle,
    kFromPlanes,
    kAttention
  };
  // How a kCombine's other input matches the one that has the output's shape.
  enum Other { kSameShape, kPerChannelConstant, kGate };

  Node* node;
  std::unique_ptr<Operator> op;
  Role role;
  size_t main_input = 0;
  Other other = kSameShape;
  std::vector<size_t> first_channels;  // For kChannels, per output.

  bool has_weights() const { return role == kConv || role == kDense; }
};

// The size of the last axis, or 0 if that is not known.
size_t ChannelsOf(const Value& value);

// Nodes from `first` on that make a chain, or none. They hold a layer with weights, and of all that they compute only
// the last one's output is read elsewhere.
std::vector<FusedNode> FindChain(Node& first);

}  // namespace edgeinfer
