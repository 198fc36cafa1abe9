#include "transforms/passes.h"

namespace edgeinfer {
namespace {

Outcome BypassReshape(Rewrite& r) { return KeepsShape(r.root()) ? Replace(*r.root().input(0)) : NothingToDo(); }

std::vector<Rule> EliminateNoopReshapeRules() { return {{Op("Reshape|Flatten|Squeeze"), BypassReshape}}; }

}  // namespace

const Pass kEliminateNoopReshape = {
    .name = "eliminate-noop-reshape",
    .description = "Removes a Reshape, Flatten or Squeeze that keeps the shape",
    .rules = EliminateNoopReshapeRules,
};

}  // namespace edgeinfer
