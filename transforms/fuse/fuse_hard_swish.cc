#include "ops/math/unary.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

constexpr int64_t kHardSwishOpset = 14;

Outcome FuseGate(Rewrite& r) {
  const auto& gate = r.op<Unary>(r.node("gate"));
  if (!Near(gate.alpha, 1.0 / 6) || !Near(gate.beta, 0.5)) return Decline("the gate is not x/6 + 1/2");
  if (!r.Allows(kHardSwishOpset)) return Decline("HardSwish needs opset 14");
  return Replace(r.Add("HardSwish", {&r.value("x")}));
}

Outcome FuseSpelledOut(Rewrite& r) {
  Value& x = r.value("x");
  if (ClampOf(r.node("gate")) != Clamp{0, 6}) return Decline("the gate does not clip to [0, 6]");
  if (!IsFloat(x.type.dtype) || x.type.dtype == DType::kFloat64) return Decline("the input is not float32 or narrower");
  if (r.Allows(kHardSwishOpset)) return Replace(r.Add("HardSwish", {&x}));
  return Replace(r.Add("Mul", {&x, &r.Add("HardSigmoid", {&x}, {{"alpha", 1.0F / 6}, {"beta", 0.5F}})}));
}

std::vector<Rule> FuseHardSwishRules() {
  const Pattern x = Any("x");
  const Pattern clipped = Op("Clip", {x + Scalar(3.0)}).As("gate");
  return {{x * Op("HardSigmoid", {x}).As("gate"), FuseGate},
          {x * clipped / Scalar(6.0), FuseSpelledOut},
          {x / Scalar(6.0) * clipped, FuseSpelledOut},
          {ProductOf(x, clipped, Scalar(1.0 / 6)), FuseSpelledOut}};
}

}  // namespace

const Pass kFuseHardSwish = {
    .name = "fuse-hard-swish",
    .description = "Recognizes HardSwish in x * HardSigmoid(x) and x * Clip(x + 3, 0, 6) / 6",
    .level = EI_LEVEL_ALL,
    .rules = FuseHardSwishRules,
};

}  // namespace edgeinfer
