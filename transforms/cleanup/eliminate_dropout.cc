#include "transforms/passes.h"

namespace edgeinfer {
namespace {

Outcome BypassDropout(Rewrite& r) {
  const Node& node = r.root();
  const auto is_zero = [&](size_t i) {
    return node.constant_input(i) != nullptr && node.constant_input(i)->Real(0) == 0;
  };
  if (node.input(2) != nullptr && !is_zero(2) && !is_zero(1)) return Decline("it may be in training mode");
  if (node.output(1) != nullptr && !node.output(1)->uses().empty()) return Decline("its mask is read");
  return Replace(*node.input(0));
}

std::vector<Rule> EliminateDropoutRules() { return {{Op("Dropout"), BypassDropout}}; }

}  // namespace

const Pass kEliminateDropout = {
    .name = "eliminate-dropout",
    .description = "Removes Dropout outside training mode",
    .rules = EliminateDropoutRules,
};

}  // namespace edgeinfer
