#include <cmath>

#include "ops/nn/normalization.h"
#include "transforms/fuse/linear_layer.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

Outcome FuseBatchNorm(Rewrite& r) {
  const Node& node = r.root();
  const auto& norm = r.op<BatchNormalization>(node);
  if (norm.training) return Decline("it is in training mode");
  if (!norm.per_channel) return Decline("its parameters are not per channel");
  for (size_t i = 1; i <= 4; ++i) {
    if (node.constant_input(i) == nullptr) return Decline("its parameters are not constant");
  }
  if (!r.value("layer").type.shape) return Decline("the weights are not constant");
  std::vector<double> scale;
  std::vector<double> shift;
  for (int64_t c = 0; c < node.constant_input(1)->count(); ++c) {
    const auto parameter = [&](size_t i) { return node.constant_input(i)->Real(c); };
    scale.push_back(parameter(1) / std::sqrt(parameter(4) + norm.epsilon));
    shift.push_back(parameter(2) - parameter(3) * scale.back());
  }
  return FoldIntoLayer(r, scale, shift);
}

std::vector<Rule> FuseBatchNormRules() { return {{Op("BatchNormalization", {LinearLayer()}), FuseBatchNorm}}; }

}  // namespace

const Pass kFuseBatchNorm = {
    .name = "fuse-batch-norm",
    .description = "Folds BatchNormalization into the Conv, ConvTranspose or Gemm before it",
    .level = EI_LEVEL_ALL,
    .rules = FuseBatchNormRules,
};

}  // namespace edgeinfer
