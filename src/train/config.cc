#include "train/config.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <type_traits>

#include "base/error.h"
#include "transforms/gradients/training_graph.h"

namespace edgeinfer {

static_assert(EI_LOSS_MODEL_OUTPUT == static_cast<int>(LossKind::kModelOutput) &&
              EI_BATCH_NORM_AS_EXPORTED == static_cast<int>(BatchNormMode::kAsExported));

ei_train_config DefaultTrainConfig(uint32_t optimizer) {
  return {.struct_size = sizeof(ei_train_config),
          .version = EI_TRAIN_CONFIG_VERSION,
          .optimizer = optimizer,
          .learning_rate = 1e-3,
          .weight_decay = optimizer == EI_OPTIMIZER_ADAMW ? 1e-2 : 0,
          .beta1 = 0.9,
          .beta2 = 0.999,
          .epsilon = optimizer == EI_OPTIMIZER_ORT_ADAMW ? 1e-6 : 1e-8};
}

void CheckTrainConfig(const ei_train_config& c) {
  Require(c.struct_size == sizeof c && c.version == EI_TRAIN_CONFIG_VERSION,
          "the configuration has size {} and version {}, not {} and {}; start from ei_train_config_init()",
          c.struct_size, c.version, sizeof c, EI_TRAIN_CONFIG_VERSION);
  Require(c.loss <= EI_LOSS_MODEL_OUTPUT, "loss {} is unknown", c.loss);
  Require(c.optimizer <= EI_OPTIMIZER_ORT_ADAMW, "optimizer {} is unknown", c.optimizer);
  Require(c.batch_norm <= EI_BATCH_NORM_AS_EXPORTED, "batch_norm {} is unknown", c.batch_norm);
  Require(c.decay <= EI_DECAY_COSINE, "decay {} is unknown", c.decay);
  for (const auto& [name, value] : {std::pair{"the learning rate", c.learning_rate},
                                    {"the weight decay", c.weight_decay},
                                    {"the momentum", c.momentum},
                                    {"the largest gradient norm", c.max_gradient_norm}}) {
    Require(value >= 0 && std::isfinite(static_cast<float>(value)), "{} must be 0 or more, but is {}", name, value);
  }
  if (c.optimizer != EI_OPTIMIZER_SGD) {
    for (const double beta : {c.beta1, c.beta2})
      Require(beta >= 0 && beta < 1, "a beta must lie in [0, 1), but is {}", beta);
    // With 0, a weight that has had no gradient would become 0 / 0.
    Require(std::isnormal(static_cast<float>(c.epsilon)) && c.epsilon > 0, "epsilon must be above 0, but is {}",
            c.epsilon);
  }
  Require(c.warmup_steps >= 0 && c.total_steps >= 0, "a number of steps is negative");
  Require(c.decay == EI_DECAY_NONE || c.total_steps > c.warmup_steps,
          "a decay needs total_steps, which must be more than the {} of the warm-up", c.warmup_steps);
}

double ScheduledRate(const ei_train_config& c, int64_t steps) {
  if (steps < c.warmup_steps)
    return c.learning_rate * static_cast<double>(steps + 1) / static_cast<double>(c.warmup_steps);
  if (c.decay == EI_DECAY_NONE) return c.learning_rate;
  const double done =
      std::min(1.0, static_cast<double>(steps - c.warmup_steps) / static_cast<double>(c.total_steps - c.warmup_steps));
  return c.learning_rate * (c.decay == EI_DECAY_LINEAR ? 1 - done : (1 + std::cos(std::numbers::pi * done)) / 2);
}

}  // namespace edgeinfer
