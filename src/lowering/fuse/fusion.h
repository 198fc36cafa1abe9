// Nodes that run as one step. They are found by data flow, so their order in the file does not matter.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"
#include "kernels/kernel.h"
#include "kernels/micro/tiles/tiles.h"
#include "ops/operator.h"

namespace edgeinfer {

struct FusedNode {
  // Its part in a chain.
  enum Role {
    kNotInChain,
    kConv,
    kDense,
    kMaxPool,
    kActivation,
    kCombine,
    kInt8Sum,
    kConcat,
    kChannels,
    kShuffle,
    kFromPlanes
  };
  // How a kCombine's other input matches the one that has the output's shape.
  enum Other { kSameShape, kPerChannelConstant, kGate };

  static bool HasWeights(Role part) { return part == kConv || part == kDense; }

  Node* node;
  std::unique_ptr<Operator> op;
  Role role = kNotInChain;
  size_t main_input = 0;
  Other other = kSameShape;
  std::vector<size_t> first_channels;  // For kChannels, per output.
};

// Of all that the members compute, only the last one's output is read elsewhere. So the step can run in that member's
// place, whatever nodes lie between them.
struct Fusion {
  std::vector<FusedNode> members;  // In an order in which they can run.
  const Node* namesake;            // The member after which the step is named.
  KernelPtr kernel;                // Null for a chain, whose weights are packed only when its step is made.
};

struct Fusions {
  std::vector<Fusion> all;
  std::unordered_map<const Node*, size_t> index_of_member;
};

// Of the graph's own nodes, not of its subgraphs'.
Fusions FindFusions(Graph& graph);

}  // namespace edgeinfer
