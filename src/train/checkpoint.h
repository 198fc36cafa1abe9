// Everything that training needs to go on, and the file that holds it.
#pragma once

#include <string>
#include <vector>

#include "edgeinfer/train.h"
#include "graph/model.h"
#include "train/optimizer.h"

namespace edgeinfer {

struct TrainingState {
  Model model;  // Its initializers are the weights, which are updated where they lie.
  ei_train_config config;
  std::vector<std::string> trainable;
  std::vector<std::string> reported;
  OptimizerState optimizer;
  int64_t passes = 0;  // With the seed, this decides the next random masks.
  std::string notes;
};

// Atomically. Errors name the file.
void WriteCheckpoint(const TrainingState& state, const std::string& path, bool with_optimizer);
TrainingState ReadCheckpoint(const std::string& path);

// Whether the file starts as a checkpoint does.
bool IsCheckpoint(const std::string& path);

}  // namespace edgeinfer
