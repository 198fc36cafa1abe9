#include "transforms/passes.h"

namespace edgeinfer {
namespace {

Outcome FuseSwish(Rewrite& r) {
  if (!r.Allows(24)) return Decline("Swish needs opset 24");
  return Replace(r.Add("Swish", {&r.value("x")}));
}

std::vector<Rule> FuseSwishRules() {
  const Pattern x = Any("x");
  return {{x * Op("Sigmoid", {x}), FuseSwish}};
}

}  // namespace

const Pass kFuseSwish = {
    .name = "fuse-swish",
    .description = "Recognizes Swish (SiLU) in x * Sigmoid(x)",
    .level = EI_LEVEL_ALL,
    .rules = FuseSwishRules,
};

}  // namespace edgeinfer
