#include "transforms/passes/passes.h"

namespace edgeinfer {
namespace {

Outcome Bypass(Rewrite& r) { return KeepsShape(r.root()) ? Replace(*r.root().input(0)) : NothingToDo(); }

std::vector<Rule> Rules() { return {{Op("Reshape|Flatten|Squeeze"), Bypass}}; }

}  // namespace

const Pass kEliminateNoopReshape = {
    .name = "eliminate-noop-reshape",
    .description = "Removes a Reshape, Flatten or Squeeze that keeps the shape",
    .rules = Rules,
};

}  // namespace edgeinfer
