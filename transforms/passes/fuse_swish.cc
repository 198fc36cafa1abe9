#include "transforms/passes/passes.h"

namespace edgeinfer {
namespace {

Outcome Fuse(Rewrite& r) {
  if (!r.Allows(24)) return Decline("Swish needs opset 24");
  return Replace(r.Add("Swish", {&r.value("x")}));
}

std::vector<Rule> Rules() {
  const Pattern x = Any("x");
  return {{x * Op("Sigmoid", {x}), Fuse}};
}

}  // namespace

const Pass kFuseSwish = {
    .name = "fuse-swish",
    .description = "Recognizes Swish (SiLU) in x * Sigmoid(x)",
    .level = EI_LEVEL_ALL,
    .rules = Rules,
};

}  // namespace edgeinfer
