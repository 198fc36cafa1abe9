#include "graph/graph.h"

#include <algorithm>

namespace edgeinfer {
namespace {

// A node is named once per fault, so a huge name would multiply a small file into gigabytes of messages.
std::string Shortened(const std::string& name) {
  constexpr size_t kKeptAtEachEnd = 200;
  if (name.size() <= 2 * kKeptAtEachEnd) return name;
  return name.substr(0, kKeptAtEachEnd) + "..." + name.substr(name.size() - kKeptAtEachEnd);
}

}  // namespace

bool Value::is_graph_output() const {
  return std::any_of(uses_.begin(), uses_.end(),
                     [](const Use& use) { return use.node == &use.node->graph().results(); });
}

void Value::ReplaceUsesWith(Value& replacement) {
  EI_ASSERT(&replacement != this);
  while (!uses_.empty()) uses_.back().node->SetInput(uses_.back().index, &replacement);
}

Node* Node::next() const { return std::next(position_) == graph_->nodes().end() ? nullptr : &*std::next(position_); }

std::vector<Value*> Node::outputs() const {
  std::vector<Value*> values;
  values.reserve(outputs_.size());
  for (const auto& value : outputs_) values.push_back(value.get());
  return values;
}

void Node::SetInput(size_t i, Value* value) {
  if (i >= inputs_.size()) {
    inputs_.resize(i + 1);
    use_positions_.resize(i + 1);
  }
  if (Value* old = inputs_[i]) {
    const Use last = old->uses_.back();
    old->uses_[use_positions_[i]] = last;
    last.node->use_positions_[last.index] = use_positions_[i];
    old->uses_.pop_back();
  }
  inputs_[i] = value;
  if (value != nullptr) {
    use_positions_[i] = value->uses_.size();
    value->uses_.push_back({this, i});
  }
}

void Node::SetInputs(std::span<Value* const> values) {
  const size_t count = std::max(values.size(), inputs_.size());
  for (size_t i = 0; i < count; ++i) SetInput(i, i < values.size() ? values[i] : nullptr);
  inputs_.resize(values.size());
}

Value& Node::AddOutput(std::string label) {
  return *outputs_.emplace_back(std::make_unique<Value>(*graph_, this, std::move(label)));
}

const AttributeValue* Node::FindAttribute(std::string_view attribute) const {
  for (const Attribute& candidate : attributes) {
    if (candidate.name == attribute) return &candidate.value;
  }
  return nullptr;
}

void Node::SetAttribute(std::string_view attribute, AttributeValue value) {
  EraseAttribute(attribute);
  attributes.push_back({std::string(attribute), std::move(value)});
}

void Node::EraseAttribute(std::string_view attribute) {
  std::erase_if(attributes, [&](const Attribute& candidate) { return candidate.name == attribute; });
}

Graph* Node::FindSubgraph(std::string_view attribute) const {
  for (const Subgraph& subgraph : subgraphs_) {
    if (subgraph.attribute == attribute) return subgraph.graph.get();
  }
  return nullptr;
}

Graph& Node::AddSubgraph(std::string attribute) {
  subgraphs_.push_back({std::move(attribute), std::make_unique<Graph>(this)});
  return *subgraphs_.back().graph;
}

std::string QualifiedType(const Node& node) {
  return node.domain.empty() ? node.op_type : node.domain + "." + node.op_type;
}

std::string ToString(const Node& node) {
  if (node.name.empty() && node.output() != nullptr) {
    return fmt::format("the {} node that makes '{}'", Shortened(node.op_type), Shortened(node.output()->name));
  }
  return fmt::format("node '{}' ({})", Shortened(node.name), Shortened(node.op_type));
}

void Graph::AddOutput(Value& value, ValueInfo info) {
  results_.SetInput(results_.input_count(), &value);
  output_infos.push_back(std::move(info));
}

Value& Graph::AddLeaf(std::string label, Tensor tensor) {
  Value& value = leaves_.emplace_back(*this, nullptr, std::move(label));
  value.position_ = std::prev(leaves_.end());
  value.initializer_ = std::move(tensor);
  return value;
}

Value& Graph::AddInput(ValueInfo info, Tensor default_value) {
  Value& value = AddLeaf(info.name, std::move(default_value));
  value.is_input_ = true;
  value.type.dtype = info.dtype;
  value.declared = std::make_unique<ValueInfo>(std::move(info));
  inputs_.push_back(&value);
  return value;
}

Value& Graph::AddConstant(std::string label, Tensor tensor) {
  Value& value = AddLeaf(std::move(label), std::move(tensor));
  Freeze(value);
  return value;
}

bool Graph::Freeze(Value& input) {
  input.is_input_ = false;
  input.declared.reset();
  input.type = {input.initializer_.dtype(), ToDims(input.initializer_.shape())};
  return true;
}

Node& Graph::AddNode(Node* before) {
  const auto position = nodes_.emplace(before != nullptr ? before->position_ : nodes_.end(), *this);
  position->position_ = position;
  return *position;
}

void Graph::MoveToEnd(Node& node) { nodes_.splice(nodes_.end(), nodes_, node.position_); }

void Graph::Absorb(Graph& other, Node& before) {
  EI_ASSERT(other.inputs_.empty());
  for (Value& value : other.leaves_) value.graph_ = this;
  for (Node& node : other.nodes_) {
    node.graph_ = this;
    for (const auto& output : node.outputs_) {
      if (output) output->graph_ = this;
    }
  }
  leaves_.splice(leaves_.end(), other.leaves_);
  nodes_.splice(before.position_, other.nodes_);
}

void Graph::Disconnect(Node& node) {
  node.SetInputs({});
  for (const Subgraph& subgraph : node.subgraphs_) {
    Disconnect(subgraph.graph->results_);
    for (Node& inner : subgraph.graph->nodes_) Disconnect(inner);
  }
}

void Graph::Erase(Node& node) {
  for (const auto& output : node.outputs_) EI_ASSERT(!output || output->uses_.empty());
  Disconnect(node);
  nodes_.erase(node.position_);
}

void Graph::EraseConstant(Value& constant) {
  EI_ASSERT(constant.constant() != nullptr && constant.uses_.empty());
  leaves_.erase(constant.position_);
}

}  // namespace edgeinfer
