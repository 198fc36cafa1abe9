// Changes to a graph that no pattern describes.
#pragma once

#include "graph/graph.h"

namespace edgeinfer {

// A standard node with one output, in front of `before`, or for null at the end. The output is named `label`.
Value& InsertNode(Graph& graph, Node* before, int64_t opset, std::string_view type, const std::vector<Value*>& inputs,
                  std::string label, std::vector<Attribute> attributes = {});

// Gives the node a constant of its own. What it read before is erased, if that is a constant that nothing else reads.
void SetConstantInput(Node& node, size_t index, std::string label, Tensor tensor);

int64_t IntAttribute(const Node& node, std::string_view name, int64_t fallback);

// Null unless exactly one node reads the value, once.
Node* SoleReader(const Value& value);

}  // namespace edgeinfer
