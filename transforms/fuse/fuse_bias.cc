#include "transforms/fuse/linear_layer.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

Outcome FuseBias(Rewrite& r) {
  std::optional<std::vector<double>> shift = PerChannel(r, r.constant("addend"));
  if (!shift) return Decline("the addend is not one value per channel");
  if (r.root().Is("Sub")) {
    for (double& value : *shift) value = -value;
  }
  return FoldIntoLayer(r, {}, *shift);
}

std::vector<Rule> FuseBiasRules() { return {{Op("Add|Sub", {LinearLayer(), Constant("addend")}), FuseBias}}; }

}  // namespace

const Pass kFuseBias = {
    .name = "fuse-bias",
    .description = "Folds a per-channel Add or Sub into the Conv, ConvTranspose or Gemm before it",
    .level = EI_LEVEL_ALL,
    .rules = FuseBiasRules,
};

}  // namespace edgeinfer
