#include "train/optimizer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/micro/loops/backward.h"
#include "train/config.h"

namespace edgeinfer {
namespace {

UpdateJob JobFor(const ei_train_config& config, int64_t steps, double norm) {
  const double rate = ScheduledRate(config, steps);
  constexpr double kClippingEpsilon = 1e-6;  // As in PyTorch's clip_grad_norm_.
  const double scale =
      config.max_gradient_norm > 0 ? std::min(1.0, config.max_gradient_norm / (norm + kClippingEpsilon)) : 1;
  const auto single = [](double x) { return static_cast<float>(x); };
  if (config.optimizer == EI_OPTIMIZER_SGD)
    return {.gradient_scale = single(scale),
            .decay = single(config.weight_decay),
            .step = single(rate),
            .beta1 = single(config.momentum)};
  const auto correction = [&](double beta) { return 1 - std::pow(beta, static_cast<double>(steps + 1)); };
  const double inverse_correction = 1 / std::sqrt(correction(config.beta2));
  return {.gradient_scale = single(scale),
          .decay = single(1 - rate * config.weight_decay),
          .step = single(rate / correction(config.beta1)),
          .beta1 = single(config.beta1),
          .beta2 = single(config.beta2),
          .rest1 = single(1 - config.beta1),
          .rest2 = single(1 - config.beta2),
          .inverse_correction = single(inverse_correction),
          .epsilon = single(config.epsilon * (config.optimizer == EI_OPTIMIZER_ORT_ADAMW ? inverse_correction : 1))};
}

}  // namespace

Diverged::Diverged(const std::string& what) : Error(what + ". Lower the learning rate, or look for NaN in the data") {}

size_t MomentsPerWeight(const ei_train_config& config) {
  return config.optimizer != EI_OPTIMIZER_SGD ? 2 : config.momentum > 0 ? 1 : 0;
}

double GradientNorm(std::span<const Tensor> gradients, ThreadPool& threads) {
  // Blocks of a fixed size give the same sum on any number of threads.
  constexpr int64_t kBlock = 16 << 10;
  double total = 0;
  std::vector<float> sums;
  for (const Tensor& gradient : gradients) {
    sums.resize(ToSize(CeilDiv(gradient.count(), kBlock)));
    threads.ParallelFor(std::ssize(sums), kBlock, [&](int64_t begin, int64_t end) {
      for (int64_t block = begin; block < end; ++block) {
        sums[static_cast<size_t>(block)] = BestBackwardLoops().sum_of_squares(
            gradient.data<float>() + block * kBlock,
            static_cast<size_t>(std::min(kBlock, gradient.count() - block * kBlock)));
      }
    });
    total = std::accumulate(sums.begin(), sums.end(), total);
  }
  return std::sqrt(total);
}

// That is a step of plain SGD, the other way.
void AddScaled(Tensor& sum, const Tensor& x, double factor) {
  BestBackwardLoops().sgd({.weights = sum.data<float>(),
                           .gradient = x.data<float>(),
                           .count = ToSize(x.count()),
                           .gradient_scale = 1,
                           .step = static_cast<float>(-factor)});
}

void UpdateWeights(const ei_train_config& config, std::span<NamedTensor> weights, std::span<const Tensor> gradients,
                   OptimizerState& state, ThreadPool& threads) {
  const double norm = GradientNorm(gradients, threads);
  if (!std::isfinite(norm)) {
    threads.Rest();
    throw Diverged("a gradient is NaN or infinite");
  }
  const size_t moments = MomentsPerWeight(config);
  if (state.moments.empty()) {
    std::vector<Tensor> zeros;
    for (size_t k = 0; k < weights.size() * moments; ++k)
      zeros.push_back(Tensor::Zeros(DType::kFloat32, weights[k / moments].tensor.shape()));
    state.moments = std::move(zeros);
  }
  const UpdateJob common = JobFor(config, state.steps++, norm);
  const auto loop = config.optimizer != EI_OPTIMIZER_SGD ? BestBackwardLoops().adamw : BestBackwardLoops().sgd;
  for (size_t k = 0; k < weights.size(); ++k) {
    if (!gradients[k].defined()) continue;
    threads.ForChunks(gradients[k].count(), [&](size_t first, size_t count) {
      UpdateJob job = common;
      job.weights = weights[k].tensor.data<float>() + first;
      if (moments > 0) job.first_moment = state.moments[k * moments].data<float>() + first;
      if (moments > 1) job.second_moment = state.moments[k * moments + 1].data<float>() + first;
      job.gradient = gradients[k].data<float>() + first;
      job.count = count;
      loop(job);
    });
  }
  threads.Rest();
}

}  // namespace edgeinfer
