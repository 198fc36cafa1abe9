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

// The next node, if it is the only reader of this one's output.
Node* SoleReader(const Node& node) {
  const std::vector<Use>& uses = node.output()->uses();
  Node* next = node.next();
  const bool fits = uses.size() == 1 && uses[0].node == next && next->inferred && next->clamp.is_identity();
  return fits && (next->opset >= 7 || next->input_count() == 1) ? next : nullptr;
}

// What `node` multiplies `scores` by. It must be safe to apply that to the keys instead.
std::optional<float> ScaleOf(const Node& node, const Value* scores) {
  const size_t other = node.input(0) == scores ? 1 : 0;
  const Tensor* constant = node.constant_input(other);
  if (!(node.Is("Mul") || (node.Is("Div") && other == 1)) || constant == nullptr || constant->count() != 1)
    return std::nullopt;
  const double scale = node.Is("Mul") ? constant->Real(0) : 1 / constant->Real(0);
  return std::abs(scale) >= 0x1p-16 && std::abs(scale) <= 0x1p16 ? std::optional(static_cast<float>(scale))
                                                                 : std::nullopt;
}

}  // namespace

std::optional<FusedAttention> FindAttention(Node& first) {
  if (!IsMatrixProduct(first)) return std::nullopt;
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
    if (mask.type.rank().value_or(0) == 0 || mask.type.shape->back() == 1) return std::nullopt;
    inputs.mask = inputs.values++;
    take();
  }
  if (next == nullptr || !next->Is("Softmax") || next->channels_last || !next->output()->type.shape)
    return std::nullopt;
  const size_t rank = next->output()->type.shape->size();
  if (NormalizeAxis(ParseOperator(*next)->as<Softmax>().axis, rank) != rank - 1) return std::nullopt;
  take();
  if (next == nullptr || !IsMatrixProduct(*next) || next->input(0) != nodes.back()->output()) return std::nullopt;
  nodes.push_back(next);

  FusedAttention fused{{}, MakeAttentionKernel(inputs, scale.value_or(1))};
  for (Node* node : nodes) fused.members.push_back({node, ParseOperator(*node), FusedNode::kAttention});
  return fused;
}

}  // namespace edgeinfer
