#include "ops/control/control_flow.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

Outcome Inline(Rewrite& r) {
  const If& op = r.op<If>(r.root());
  Graph& branch = r.constant("condition").Integer(0) != 0 ? op.then_branch : op.else_branch;
  r.Absorb(branch);
  return {branch.outputs(), ""};
}

std::vector<Rule> InlineConstantIfRules() { return {{Op("If", {Constant("condition")}), Inline}}; }

}  // namespace

const Pass kInlineConstantIf = {
    .name = "inline-constant-if",
    .description = "Replaces an If whose condition is constant by the branch that it takes",
    .rules = InlineConstantIfRules,
};

}  // namespace edgeinfer
