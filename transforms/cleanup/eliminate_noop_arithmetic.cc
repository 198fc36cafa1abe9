#include "transforms/passes.h"

namespace edgeinfer {
namespace {

Outcome BypassArithmetic(Rewrite& r) {
  const double neutral = r.root().Is("Add") || r.root().Is("Sub") ? 0 : 1;
  return r.scalar("c") == neutral ? Replace(r.value("x")) : NothingToDo();
}

std::vector<Rule> EliminateNoopArithmeticRules() {
  return {{Op("Add|Sub|Mul|Div|Pow", {Any("x"), Scalar("c")}), BypassArithmetic}};
}

}  // namespace

const Pass kEliminateNoopArithmetic = {
    .name = "eliminate-noop-arithmetic",
    .description = "Removes adding 0, and multiplying or dividing by 1",
    .rules = EliminateNoopArithmeticRules,
};

}  // namespace edgeinfer
