#include <algorithm>

#include "ops/tensor/movement.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

Outcome BypassTranspose(Rewrite& r) {
  const Shape& perm = r.op<Transpose>(r.root()).perm;
  Value& x = *r.root().input(0);
  const bool keeps_order =
      perm.empty() ? x.type.rank().value_or(kMaxRank) <= 1 : std::is_sorted(perm.begin(), perm.end());
  return keeps_order ? Replace(x) : NothingToDo();
}

std::vector<Rule> EliminateNoopTransposeRules() { return {{Op("Transpose"), BypassTranspose}}; }

}  // namespace

const Pass kEliminateNoopTranspose = {
    .name = "eliminate-noop-transpose",
    .description = "Removes a Transpose that keeps the order of the axes",
    .rules = EliminateNoopTransposeRules,
};

}  // namespace edgeinfer
