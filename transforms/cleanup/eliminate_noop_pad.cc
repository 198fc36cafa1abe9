#include "ops/tensor/pad.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

Outcome BypassPad(Rewrite& r) {
  const std::optional<IntList> pads = r.op<Pad>(r.root()).pads.Get(Operands(r.root()));
  return pads && *pads == IntList(pads->size(), 0) ? Replace(*r.root().input(0)) : NothingToDo();
}

std::vector<Rule> EliminateNoopPadRules() { return {{Op("Pad"), BypassPad}}; }

}  // namespace

const Pass kEliminateNoopPad = {
    .name = "eliminate-noop-pad",
    .description = "Removes a Pad by zero",
    .rules = EliminateNoopPadRules,
};

}  // namespace edgeinfer
