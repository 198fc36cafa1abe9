#include "transforms/quantize/editing.h"

namespace edgeinfer {

Value& InsertNode(Graph& graph, Node* before, int64_t opset, std::string_view type, const std::vector<Value*>& inputs,
                  std::string label, std::vector<Attribute> attributes) {
  Node& node = graph.AddNode(before == &graph.results() ? nullptr : before);
  node.op_type = type;
  node.opset = opset;
  node.attributes = std::move(attributes);
  node.SetInputs(inputs);
  return node.AddOutput(std::move(label));
}

void SetConstantInput(Node& node, size_t index, std::string label, Tensor tensor) {
  Value* old = node.input(index);
  node.SetInput(index, &node.graph().AddConstant(std::move(label), std::move(tensor)));
  if (old != nullptr && old->constant() != nullptr && old->uses().empty()) old->graph().EraseConstant(*old);
}

int64_t IntAttribute(const Node& node, std::string_view name, int64_t fallback) {
  const int64_t* value = std::get_if<int64_t>(node.FindAttribute(name));
  return value != nullptr ? *value : fallback;
}

Node* SoleReader(const Value& value) { return value.uses().size() == 1 ? value.uses()[0].node : nullptr; }

}  // namespace edgeinfer
