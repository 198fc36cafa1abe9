#pragma once

#include <cstdint>

#include "edgeinfer/train.h"

namespace edgeinfer {

ei_train_config DefaultTrainConfig(uint32_t optimizer = EI_OPTIMIZER_ADAMW);
void CheckTrainConfig(const ei_train_config& config);

// For the update that follows `steps` others.
double ScheduledRate(const ei_train_config& config, int64_t steps);

}  // namespace edgeinfer
