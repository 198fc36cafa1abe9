#include <algorithm>
#include <cstring>
#include <set>

#include "graph/walk.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

// Ordering stops at the first byte that differs, where hashing would read every weight.
struct ByContent {
  bool operator()(const Value* left, const Value* right) const {
    const Tensor& a = *left->constant();
    const Tensor& b = *right->constant();
    if (a.dtype() != b.dtype()) return a.dtype() < b.dtype();
    if (a.shape() != b.shape())
      return std::lexicographical_compare(a.shape().begin(), a.shape().end(), b.shape().begin(), b.shape().end());
    return std::memcmp(a.bytes(), b.bytes(), a.byte_span().size()) < 0;
  }
};

// The int8 weights of a layer, or their zero point. On x86 processors without VNNI, ONNX Runtime 1.24 gives exact sums
// only with `session.x64quantprecision`, and then refuses a model in which two layers share one of these.
bool BelongsToInt8Weights(const Value& value) {
  if (value.constant()->dtype() != DType::kInt8) return false;
  return std::ranges::any_of(value.uses(), [](const Use& use) {
    const Node& node = *use.node;
    if (node.Is("DequantizeLinear")) return node.constant_input(0) != nullptr;
    if (node.Is("QLinearConv") || node.Is("QLinearMatMul")) return use.index == 3 || use.index == 5;
    return (node.Is("ConvInteger") || node.Is("MatMulInteger")) && (use.index == 1 || use.index == 3);
  });
}

void MergeDuplicateInitializers(PassContext& context) {
  ForEachGraph(*context.model.graph, [&](Graph& graph) {
    std::set<Value*, ByContent> distinct;
    for (auto next = graph.leaves().begin(); next != graph.leaves().end();) {
      Value& value = *next++;
      if (value.constant() == nullptr || BelongsToInt8Weights(value)) continue;
      const auto [twin, is_new] = distinct.insert(&value);
      if (is_new) continue;
      context.NoteApplied(kMergeDuplicateInitializers.name, value.name);
      value.ReplaceUsesWith(**twin);
      graph.EraseConstant(value);
    }
  });
}

}  // namespace

const Pass kMergeDuplicateInitializers = {
    .name = "merge-duplicate-initializers",
    .description = "Keeps one of each set of identical constants, except int8 weights and their zero points",
    .run = MergeDuplicateInitializers,
};

}  // namespace edgeinfer
