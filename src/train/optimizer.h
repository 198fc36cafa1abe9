// AdamW and SGD, by PyTorch's rules, in one pass over each weight and its moments.
#pragma once

#include <span>
#include <vector>

#include "base/tensor.h"
#include "edgeinfer/train.h"
#include "kernels/platform/thread_pool.h"

namespace edgeinfer {

// What the updates so far have left.
struct OptimizerState {
  int64_t steps = 0;
  // Weight by weight, as many as MomentsPerWeight() says. Empty before the first update.
  std::vector<Tensor> moments;
};

size_t MomentsPerWeight(const ei_train_config& config);

// Of all together. Undefined tensors count for nothing.
double GradientNorm(std::span<const Tensor> gradients, ThreadPool& threads);

void AddScaled(Tensor& sum, const Tensor& x, double factor);

// In place. A weight whose gradient is undefined stays as it is. Fails, having changed nothing, if a gradient is not
// finite.
void UpdateWeights(const ei_train_config& config, std::span<NamedTensor> weights, std::span<const Tensor> gradients,
                   OptimizerState& state, ThreadPool& threads);

// Training cannot go on, as a loss or a gradient is no longer finite.
class Diverged : public Error {
 public:
  explicit Diverged(const std::string& what);
};

}  // namespace edgeinfer
