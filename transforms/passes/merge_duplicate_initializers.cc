#include <algorithm>
#include <cstring>
#include <set>

#include "graph/walk.h"
#include "transforms/passes/passes.h"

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

void Merge(PassContext& context) {
  ForEachGraph(*context.model.graph, [&](Graph& graph) {
    std::set<Value*, ByContent> distinct;
    for (auto next = graph.sources().begin(); next != graph.sources().end();) {
      Value& value = *next++;
      if (value.constant() == nullptr) continue;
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
    .description = "Keeps one of each set of identical constants",
    .run = Merge,
};

}  // namespace edgeinfer
