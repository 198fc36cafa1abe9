#include "transforms/passes.h"

namespace edgeinfer {
namespace {

Outcome BypassExpand(Rewrite& r) { return KeepsShape(r.root()) ? Replace(*r.root().input(0)) : NothingToDo(); }

std::vector<Rule> EliminateNoopExpandRules() { return {{Op("Expand|Tile"), BypassExpand}}; }

}  // namespace

const Pass kEliminateNoopExpand = {
    .name = "eliminate-noop-expand",
    .description = "Removes an Expand or Tile that keeps the shape",
    .rules = EliminateNoopExpandRules,
};

}  // namespace edgeinfer
