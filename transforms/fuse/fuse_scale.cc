#include "transforms/fuse/linear_layer.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

Outcome FuseScale(Rewrite& r) {
  std::optional<std::vector<double>> scale = PerChannel(r, r.constant("factor"));
  if (!scale) return Decline("the factor is not one value per channel");
  if (r.root().Is("Div")) {
    for (double& value : *scale) value = 1 / value;
  }
  return FoldIntoLayer(r, *scale, {});
}

std::vector<Rule> FuseScaleRules() { return {{Op("Mul|Div", {LinearLayer(), Constant("factor")}), FuseScale}}; }

}  // namespace

const Pass kFuseScale = {
    .name = "fuse-scale",
    .description = "Folds a per-channel Mul or Div into the Conv, ConvTranspose or Gemm before it",
    .level = EI_LEVEL_ALL,
    .rules = FuseScaleRules,
};

}  // namespace edgeinfer
