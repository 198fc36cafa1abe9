#include <algorithm>

#include "ops/tensor/movement.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

Outcome MergeTransposes(Rewrite& r) {
  const Value& middle = r.value("middle");
  if (!middle.type.shape) return Decline("the rank is unknown");
  const Shape first = r.op<Transpose>(*middle.producer()).Permutation(middle.type.shape->size());
  std::vector<int64_t> perm;
  for (const int64_t axis : r.op<Transpose>(r.root()).Permutation(first.size()))
    perm.push_back(first[static_cast<size_t>(axis)]);
  if (std::is_sorted(perm.begin(), perm.end())) return Replace(r.value("x"));
  return Replace(r.Add("Transpose", {&r.value("x")}, {{"perm", perm}}));
}

std::vector<Rule> MergeTransposesRules() {
  return {{Op("Transpose", {Op("Transpose", {Any("x")}).As("middle")}), MergeTransposes, true}};
}

}  // namespace

const Pass kMergeTransposes = {
    .name = "merge-transposes",
    .description = "Merges chains of Transpose",
    .rules = MergeTransposesRules,
};

}  // namespace edgeinfer
