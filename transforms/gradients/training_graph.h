// Gradients as a transform: from a model to an ordinary graph that gives its loss and the gradient of each weight.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/model.h"

namespace edgeinfer {

// Numbered as in edgeinfer/train.h.
enum class LossKind { kCrossEntropy, kMse, kBceWithLogits, kL1, kModelOutput };
enum class BatchNormMode { kFrozen, kTrain, kAsExported };

// An item with this label does not count, as in PyTorch.
inline constexpr int64_t kIgnoredLabel = -100;

struct TrainingGraphOptions {
  LossKind loss = LossKind::kCrossEntropy;
  BatchNormMode batch_norm = BatchNormMode::kFrozen;
  // Initializers that become inputs: those that get a gradient, and those that follow the batch's statistics.
  std::vector<std::string> trainable;
  std::vector<std::string> statistics;
  std::vector<std::string> reported;  // Further values to give.
  bool evaluates = false;             // Only the loss, in inference mode.
};

// Inputs: the model's own that have no default, the flat target, the key of random masks, the trainable weights and the
// statistics. Outputs: the loss, the scores, the reported values, and unless it only evaluates, a gradient for each
// weight that has one, and the new statistics.
struct TrainingGraph {
  Model model;
  TensorType scores;
  std::vector<TensorType> inputs;  // Their free sizes have the same symbols as those of the scores.
  int64_t class_axis = 1;
  std::vector<bool> has_gradient;  // Per trainable weight.
};

// Takes a model that has been through PrepareForTraining(), and then expanded and validated. The loss is of its first
// float32 output. Fails, naming the node, if a gradient would have to pass an operator that has none.
TrainingGraph MakeTrainingGraph(Model model, const TrainingGraphOptions& options);

}  // namespace edgeinfer
