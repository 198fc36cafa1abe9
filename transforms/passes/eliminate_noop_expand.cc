#include "transforms/passes/passes.h"

namespace edgeinfer {
namespace {

Outcome Bypass(Rewrite& r) { return KeepsShape(r.root()) ? Replace(*r.root().input(0)) : NothingToDo(); }

std::vector<Rule> Rules() { return {{Op("Expand|Tile"), Bypass}}; }

}  // namespace

const Pass kEliminateNoopExpand = {
    .name = "eliminate-noop-expand",
    .description = "Removes an Expand or Tile that keeps the shape",
    .rules = Rules,
};

}  // namespace edgeinfer
