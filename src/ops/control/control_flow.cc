#include "ops/control/control_flow.h"

#include "ops/table.h"

namespace edgeinfer {
namespace {

void RequireInterface(const Graph& body, std::string_view name, size_t inputs, size_t outputs) {
  Require(body.inputs().size() == inputs && body.outputs().size() == outputs,
          "{} should have {} inputs and {} outputs, but has {} and {}", name, inputs, outputs, body.inputs().size(),
          body.outputs().size());
}

// What holds whichever of the two a run gives.
TensorType Either(const TensorType& a, const TensorType& b) {
  if (a.dtype == DType::kOptional || b.dtype == DType::kOptional) {
    const auto held = [](const TensorType& t) { return t.dtype == DType::kOptional ? t.item_dtype : t.dtype; };
    return {DType::kOptional, std::nullopt, held(a) != DType::kUndefined ? held(a) : held(b)};
  }
  TensorType type = a.dtype != DType::kUndefined ? a : b;
  Require(b.dtype == DType::kUndefined || b.dtype == type.dtype, "one output is {} in one place and {} in another",
          a.dtype, b.dtype);
  type.shape.reset();
  if (!a.shape || !b.shape || a.shape->size() != b.shape->size()) return type;
  Dims& shape = type.shape.emplace(*a.shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!(shape[axis] == (*b.shape)[axis])) shape[axis] = Dim();
  }
  return type;
}

// A carried value may change its shape from one iteration to the next.
TensorType WithoutShape(TensorType type) {
  type.shape.reset();
  return type;
}

std::vector<Scan::Direction> ReadDirections(NodeView& node, std::string_view axes_name,
                                            std::string_view directions_name, size_t count) {
  const std::vector<int64_t> axes = node.Ints(axes_name);
  const std::vector<int64_t> directions = node.Ints(directions_name);
  Require((axes.empty() || axes.size() == count) && (directions.empty() || directions.size() == count),
          "{} and {} should have {} entries", axes_name, directions_name, count);
  std::vector<Scan::Direction> result(count);
  for (size_t i = 0; i < count; ++i)
    result[i] = {axes.empty() ? 0 : axes[i], !directions.empty() && directions[i] != 0};
  return result;
}

constexpr OpSpec kControlFlowRows[] = {
    {"If", 1, "B>x*", kAnyType, Parse<If>, kAnyRank},
    {"Loop", 1, "lbx*>x*", kAnyType, Parse<Loop>, kAnyRank},
    {"Scan", 8, "a*>x*", kAnyType, Parse<Scan>, kAnyRank},
    {"SequenceMap", 17, "Sx*>S*", kAnyType, Parse<SequenceMap>, kAnyRank},
};

}  // namespace

If::If(NodeView& node) : then_branch(node.Body("then_branch")), else_branch(node.Body("else_branch")) {
  RequireInterface(then_branch, "then_branch", 0, node.output_count());
  RequireInterface(else_branch, "else_branch", 0, node.output_count());
}

void If::Infer(const Operands& in, Results out) const {
  in.RequireScalar(0, "the condition");
  for (size_t k = 0; k < then_branch.outputs().size(); ++k) {
    out[k] = Either(then_branch.outputs()[k]->type, else_branch.outputs()[k]->type);
  }
}

Loop::Loop(NodeView& node) : body(node.Body("body")), carried(std::max<size_t>(node.input_count(), 2) - 2) {
  Require(node.output_count() >= carried, "it carries {} values, but has {} outputs", carried, node.output_count());
  for (size_t k = 0; k < carried; ++k) Require(node.has_input(2 + k), "required input {} is missing", 2 + k);
  RequireInterface(body, "the body", 2 + carried, 1 + node.output_count());
}

void Loop::TypeBodyInputs(const Operands& in) const {
  // Exporters declare these two as scalars or as one-element vectors, and the body is written for what they declare.
  for (const size_t i : {0, 1}) {
    Value& input = *body.inputs()[i];
    const bool is_vector = input.declared->shape && input.declared->shape->size() == 1;
    input.type = {i == 0 ? DType::kInt64 : DType::kBool, is_vector ? Dims{1} : Dims()};
  }
  for (size_t k = 0; k < carried; ++k) body.inputs()[2 + k]->type = WithoutShape(in[2 + k].type);
}

void Loop::Infer(const Operands& in, Results out) const {
  in.RequireScalar(0, "the trip count");
  in.RequireScalar(1, "the condition");
  for (size_t k = 0; k + 1 < body.outputs().size(); ++k) {
    const TensorType& produced = body.outputs()[k + 1]->type;
    out[k] = WithoutShape(k < carried ? Either(in[2 + k].type, produced) : produced);
  }
}

Scan::Scan(NodeView& node) : body(node.Body("body")), batched(node.opset() < 9) {
  const auto count = static_cast<size_t>(node.Positive("num_scan_inputs"));
  const size_t first = batched ? 1 : 0;
  Require(node.input_count() >= first + count, "num_scan_inputs is {}, but it has fewer inputs", count);
  Require(!batched || !node.has_input(0), "sequence_lens is not supported; export with opset 9 or later");
  for (size_t i = first; i < node.input_count(); ++i) Require(node.has_input(i), "required input {} is missing", i);
  carried = node.input_count() - first - count;
  Require(node.output_count() >= carried, "it carries {} values, but has {} outputs", carried, node.output_count());
  RequireInterface(body, "the body", carried + count, node.output_count());
  scanned = ReadDirections(node, "scan_input_axes", batched ? "directions" : "scan_input_directions", count);
  stacked = ReadDirections(node, "scan_output_axes", "scan_output_directions", node.output_count() - carried);
}

void Scan::TypeBodyInputs(const Operands& in) const {
  for (size_t i = 0; i < body.inputs().size(); ++i) {
    TensorType type = in[i + (batched ? 1 : 0)].type;
    if (i < carried || batched) type.shape.reset();
    if (type.shape)
      type.shape->erase(type.shape->begin() +
                        static_cast<ptrdiff_t>(NormalizeAxis(scanned[i - carried].axis, type.shape->size())));
    body.inputs()[i]->type = std::move(type);
  }
}

void Scan::Infer(const Operands& in, Results out) const {
  for (size_t k = 0; k < body.outputs().size(); ++k) {
    const TensorType& produced = body.outputs()[k]->type;
    out[k] = WithoutShape(k < carried ? Either(in[k + (batched ? 1 : 0)].type, produced) : produced);
  }
}

SequenceMap::SequenceMap(NodeView& node) : body(node.Body("body")) {
  for (size_t i = 0; i < node.input_count(); ++i) Require(node.has_input(i), "required input {} is missing", i);
  RequireInterface(body, "the body", node.input_count(), node.output_count());
}

void SequenceMap::TypeBodyInputs(const Operands& in) const {
  for (size_t i = 0; i < body.inputs().size(); ++i)
    body.inputs()[i]->type = in[i].dtype() == DType::kSequence ? TensorType{in[i].type.item_dtype} : in[i].type;
}

void SequenceMap::Infer(const Operands& /*in*/, Results out) const {
  for (size_t k = 0; k < body.outputs().size(); ++k) out[k].item_dtype = body.outputs()[k]->type.dtype;
}

OpGroup ControlFlowOps() { return kControlFlowRows; }

}  // namespace edgeinfer
