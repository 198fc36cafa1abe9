#include "transforms/passes.h"

namespace edgeinfer {
namespace {

Outcome FuseHardSigmoid(Rewrite& r) {
  const std::optional<Clamp> bounds = ClampOf(r.node("clipped"));
  const double gain = r.has("divisor") ? 1 / r.scalar("divisor") : r.has("factor") ? r.scalar("factor") : 1;
  if (!IsFloat(r.value("x").type.dtype)) return Decline("the input is not known to be floating point");
  if (!bounds || bounds->min != 0 || !(gain > 0) || !Near(bounds->max * gain, 1))
    return Decline("the result does not run from 0 to 1");
  if (r.value("x").type.dtype == DType::kFloat64) return Decline("HardSigmoid's attributes are only float32");
  const auto alpha = static_cast<float>(gain * (r.has("slope") ? r.scalar("slope") : 1));
  const auto beta = static_cast<float>(gain * r.scalar("offset"));
  return Replace(r.Add("HardSigmoid", {&r.value("x")}, {{"alpha", alpha}, {"beta", beta}}));
}

std::vector<Rule> FuseHardSigmoidRules() {
  const Pattern x = Any("x");
  const Pattern clipped = Op("Clip", {x + Scalar("offset")}).As("clipped");
  return {{clipped / Scalar("divisor"), FuseHardSigmoid},
          {clipped * Scalar("factor"), FuseHardSigmoid},
          {Op("Clip", {x * Scalar("slope") + Scalar("offset")}).As("clipped"), FuseHardSigmoid}};
}

}  // namespace

const Pass kFuseHardSigmoid = {
    .name = "fuse-hard-sigmoid",
    .description = "Recognizes HardSigmoid in Clip(x + b, 0, c) / c and Clip(a * x + b, 0, 1)",
    .level = EI_LEVEL_ALL,
    .rules = FuseHardSigmoidRules,
};

}  // namespace edgeinfer
