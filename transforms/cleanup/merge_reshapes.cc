#include <algorithm>

#include "ops/tensor/reshaping.h"
#include "transforms/passes.h"
#include "transforms/reshape_target.h"

namespace edgeinfer {
namespace {

// In a Reshape's target a 0 copies from its own input, so only a target without one can skip the tensor between.
bool IgnoresInputShape(Rewrite& r, const Node& node) {
  if (!node.Is("Reshape")) return false;
  const std::optional<IntList> target = Operands(node)[1].Ints();
  return r.op<Reshape>(node).allow_zero || (target && std::find(target->begin(), target->end(), 0) == target->end());
}

Outcome MergeReshapes(Rewrite& r) {
  Value& x = r.value("x");
  const std::optional<Dims>& result = r.root().output()->type.shape;
  if (result && result == x.type.shape) return Replace(x);
  if (IgnoresInputShape(r, r.root())) return Replace(*r.AddCopy(r.root(), {&x, r.root().input(1)}).output());
  if (r.value("middle").uses().size() > 1) return Decline("the tensor between is read elsewhere");
  return ReshapeToConstantTarget(r, x);
}

std::vector<Rule> MergeReshapesRules() {
  constexpr std::string_view kViews = "Reshape|Flatten|Squeeze|Unsqueeze";
  return {{Op(kViews, {Op(kViews, {Any("x")}).As("middle")}), MergeReshapes, true}};
}

}  // namespace

const Pass kMergeReshapes = {
    .name = "merge-reshapes",
    .description = "Merges chains of Reshape, Flatten, Squeeze and Unsqueeze",
    .rules = MergeReshapesRules,
};

}  // namespace edgeinfer
