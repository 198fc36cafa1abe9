#include "lowering/fuse/attention.h"

#include <cmath>

#include "kernels/nodes/attention.h"
#include "ops/nn/softmax.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

bool IsMatrixProduct(const Node& node) {
  return node.Is("MatMul") && node.inferred && node.clamp.is_identity() &&
         node.output()->type.dtype == DType::kFloat32 && node.input(0)->type.rank().value_or(0) >= 2 &&
         node.input(1)->type.rank().value_or(0) >= 2;
}

// Null unless one node, which could be part of the pattern, reads this one's output.
Node* SoleReader(const Node& node) {
  const std::vector<Use>& uses = node.output()->uses();
  Node* next = uses.size() == 1 ? uses[0].node : nullptr;
  const bool fits = next != nullptr && &next->graph() == &node.graph() && next->inferred && next->clamp.is_identity();
  return fits && (next->opset >= 7 || next->input_count() == 1) ? next : nullptr;
}

// What `node` multiplies `scores` by. It must be safe to apply that to the keys instead.
std::optional<float> ScaleOf(const Node& node, const Value* scores) {
  const size_t other = node.input(0) == scores ? 1 : 0;
  const Tensor* constant = node.constant_input(other);
  if (!(node.Is("Mul") || (node.Is("Div") && other == 1)) || constant == nullptr || constant->count() != 1)
    return std::nullopt;
  const double scale = node.Is("Mul") ? constant->Real(0) : 1 / constant->Real(0);
  constexpr double kLargestScale = 0x1p16;
  return std::abs(scale) >= 1 / kLargestScale && std::abs(scale) <= kLargestScale
             ? std::optional(static_cast<float>(scale))
             : std::nullopt;
}

}  // namespace

OrRefusal<Fusion> MatchAttention(Node& first) {
  if (!IsMatrixProduct(first)) return Refusal{"it is not a plain product of float32 matrices"};
  if (first.constant_input(1) != nullptr && first.constant_input(1)->rank() == 2) return Refusal{"it is a dense layer"};
  std::vector<Node*> nodes = {&first};
  Node* next = SoleReader(first);
  const auto take = [&] {
    nodes.push_back(next);
    next = SoleReader(*next);
  };
  AttentionInputs inputs = {.queries = 0, .keys = 1, .values = 2};
  const std::optional<float> scale = next != nullptr ? ScaleOf(*next, first.output()) : std::nullopt;
  if (scale) {
    ++inputs.values;
    take();
  }
  if (next != nullptr && next->Is("Add")) {
    const Value& mask = *next->input(next->input(0) == nodes.back()->output() ? 1 : 0);
    if (mask.type.rank().value_or(0) == 0 || mask.type.shape->back() == 1)
      return Refusal{"what is added to it is not a mask with a value per key"};
    inputs.mask = inputs.values++;
    take();
  }
  if (next == nullptr || !next->Is("Softmax")) return Refusal{"its result does not flow into a Softmax alone"};
  const size_t rank = next->output()->type.rank().value_or(0);
  if (next->channels_last || rank == 0 || NormalizeAxis(ParseOperator(*next)->as<Softmax>().axis, rank) != rank - 1)
    return Refusal{"its Softmax is not along the keys"};
  take();
  if (next == nullptr || !IsMatrixProduct(*next) || next->input(0) != nodes.back()->output())
    return Refusal{"its Softmax does not flow into a product with values alone"};
  nodes.push_back(next);

  Fusion fusion{{}, &first, MakeAttentionKernel(inputs, scale.value_or(1))};
  for (Node* node : nodes) fusion.members.push_back({node, ParseOperator(*node)});
  return fusion;
}

}  // namespace edgeinfer
