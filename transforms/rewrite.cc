#include "transforms/rewrite.h"

#include <algorithm>
#include <cmath>

#include "ops/math/unary.h"
#include "ops/table.h"

namespace edgeinfer {

int64_t Rewrite::opset() const {
  if (root().domain.empty()) return root().opset;
  const auto found = context_.model.opsets.find("");
  return found != context_.model.opsets.end() ? found->second : kFallbackOpset;
}

bool Rewrite::CanAfford(int64_t bytes) const {
  int64_t freed = 0;
  for (const Node* matched : match_.nodes) {
    freed += StoredSize(*matched);
    for (const Value* input : matched->inputs()) {
      if (input != nullptr && input->constant() != nullptr && input->uses().size() == 1) freed += StoredSize(*input);
    }
  }
  return bytes <= freed || bytes - freed <= context_.spare_bytes_per_rewrite.value_or(context_.spare_bytes);
}

const Operator& Rewrite::Parsed(const Node& matched) { return *parsed_.emplace_back(ParseOperator(matched)); }

bool Rewrite::IsNew(const Value& value) const {
  return std::find(added_.begin(), added_.end(), &value) != added_.end();
}

Node& Rewrite::AddNode(std::string_view op_type, const std::vector<Value*>& inputs, size_t outputs) {
  Node& node = root().graph().AddNode(&root());
  if (first_added_ == nullptr) first_added_ = &node;
  const size_t dot = op_type.rfind('.');
  node.name = root().name;
  node.domain = dot == std::string_view::npos ? "" : op_type.substr(0, dot);
  node.op_type = op_type.substr(dot + 1);
  const OpSpec* spec = FindOperator(op_type);
  node.opset = std::max<int64_t>(opset(), spec != nullptr ? spec->since : 1);
  node.SetInputs(inputs);
  const std::string stem = root().output() != nullptr ? root().output()->name : root().name;
  for (size_t k = 0; k < outputs; ++k) added_.push_back(&node.AddOutput(stem + "/" + node.op_type));
  return node;
}

Value& Rewrite::Add(std::string_view op_type, const std::vector<Value*>& inputs, std::vector<Attribute> attributes) {
  Node& node = AddNode(op_type, inputs);
  node.attributes = std::move(attributes);
  return *node.output();
}

Node& Rewrite::AddCopy(const Node& original, const std::vector<Value*>& inputs) {
  Node& node = AddNode(QualifiedType(original), inputs, original.output_count());
  node.name = original.name;
  node.opset = original.opset;
  node.attributes = original.attributes;
  node.unparsed = original.unparsed;
  node.channels_last = original.channels_last;
  node.clamp = original.clamp;
  return node;
}

void Rewrite::SetIntsArgument(Node& node, std::string_view attribute, std::span<const int64_t> values,
                              int64_t input_since) {
  if (node.opset >= input_since) return node.SetInput(node.input_count(), &AddInts(values));
  node.SetAttribute(attribute, std::vector<int64_t>(values.begin(), values.end()));
}

Value& Rewrite::AddClip(Value& x, const Clamp& bounds, DType dtype) {
  if (bounds == Clamp{.min = 0} && IsFloat(dtype)) return Add("Relu", {&x});
  if (opset() < 11) return Add("Clip", {&x}, {{"min", bounds.min}, {"max", bounds.max}});
  std::vector<Value*> inputs = {&x, bounds.min == Clamp().min ? nullptr : &AddScalar(dtype, bounds.min)};
  if (bounds.max != Clamp().max) inputs.push_back(&AddScalar(dtype, bounds.max));
  return Add("Clip", inputs);
}

Value& Rewrite::AddConstant(Tensor tensor, std::string_view label) {
  Value& value = root().graph().AddConstant(std::string(label.empty() ? "constant" : label), std::move(tensor));
  context_.spare_bytes -= StoredSize(value);
  added_.push_back(&value);
  return value;
}

void Rewrite::Absorb(Graph& branch) {
  if (first_added_ == nullptr && !branch.nodes().empty()) first_added_ = &branch.nodes().front();
  root().graph().Absorb(branch, root());
}

bool KeepsShape(const Node& node) {
  const std::optional<Dims>& shape = node.input(0)->type.shape;
  return shape && shape == node.output()->type.shape;
}

std::optional<Clamp> ClampOf(const Node& node) {
  if (node.Is("Relu")) return Clamp{.min = 0};
  if (!node.Is("Clip")) return std::nullopt;
  const std::unique_ptr<Operator> op = ParseOperator(node);
  Clamp bounds{op->as<Clip>().min, op->as<Clip>().max};
  for (const size_t i : {1, 2}) {
    if (node.input(i) == nullptr) continue;
    const Tensor* bound = node.constant_input(i);
    if (bound == nullptr || bound->count() != 1) return std::nullopt;
    float& slot = i == 1 ? bounds.min : bounds.max;
    slot = static_cast<float>(bound->Real(0));
    if (slot != bound->Real(0) || (!IsFloat(bound->dtype()) && std::abs(slot) > 0x1p53F)) return std::nullopt;
  }
  if (std::isnan(bounds.min) || std::isnan(bounds.max)) return std::nullopt;
  return bounds;
}

}  // namespace edgeinfer
