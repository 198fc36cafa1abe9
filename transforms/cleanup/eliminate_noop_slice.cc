#include <algorithm>

#include "ops/tensor/slice.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

Outcome BypassSlice(Rewrite& r) {
  if (!KeepsShape(r.root())) return NothingToDo();
  const std::optional<IntList> steps = r.op<Slice>(r.root()).steps.Get(Operands(r.root()));
  if (!steps || std::any_of(steps->begin(), steps->end(), [](int64_t step) { return step < 0; }))
    return Decline("it may reverse an axis");
  return Replace(*r.root().input(0));
}

std::vector<Rule> EliminateNoopSliceRules() { return {{Op("Slice"), BypassSlice}}; }

}  // namespace

const Pass kEliminateNoopSlice = {
    .name = "eliminate-noop-slice",
    .description = "Removes a Slice that takes everything, in order",
    .rules = EliminateNoopSliceRules,
};

}  // namespace edgeinfer
