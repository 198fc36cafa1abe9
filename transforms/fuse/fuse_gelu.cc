#include <numbers>

#include "transforms/passes.h"

namespace edgeinfer {
namespace {

Outcome FuseGelu(Rewrite& r) {
  if (!IsFloat(r.value("x").type.dtype)) return Decline("the input is not known to be floating point");
  if (!r.Allows(20)) return Decline("Gelu needs opset 20");
  return Replace(r.Add("Gelu", {&r.value("x")}, {{"approximate", std::string(r.has("tanh") ? "tanh" : "none")}}));
}

std::vector<Rule> FuseGeluRules() {
  using std::numbers::sqrt2;
  const Pattern x = Any("x");
  const Pattern exact = Op("Erf", {Either({x / Scalar(sqrt2), x * Scalar(1 / sqrt2)})});
  const Pattern bend = Scalar(0.044715);
  const Pattern slope = Scalar(sqrt2 * std::numbers::inv_sqrtpi);
  const Pattern square = Either({x * x, Op("Pow", {x, Scalar(2.0)})});
  const Pattern cubic = Either({Op("Pow", {x, Scalar(3.0)}) * bend, ProductOf(square, x, bend), bend * x * x * x});
  const Pattern factored = ProductOf(x, slope, Either({square * bend, bend * x * x}) + Scalar(1.0));
  const Pattern approximate = Op("Tanh", {Either({(x + cubic) * slope, factored})}).As("tanh");
  return {{ProductOf(x, Either({exact, approximate}) + Scalar(1.0), Scalar(0.5)), FuseGelu}};
}

}  // namespace

const Pass kFuseGelu = {
    .name = "fuse-gelu",
    .description = "Recognizes a spelled-out GELU, exact or by tanh",
    .level = EI_LEVEL_ALL,
    .rules = FuseGeluRules,
};

}  // namespace edgeinfer
