// A model's weights as training sees them, and its modes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/model.h"
#include "transforms/gradients/training_graph.h"

namespace edgeinfer {

// A stored tensor that looks like something the model has learned.
struct LearnedWeight {
  std::string name;
  size_t layer;  // Counted from the input. A bias or a normalization belongs to the layer before it.
};

// Before opset 14, BatchNormalization in training mode had two more outputs, which nothing here computes or needs.
void DropSavedStatistics(Graph& graph);

// Takes a valid model. Makes every weight an initializer of the main graph with a name of its own, and every operator a
// standard one. Returns the learned weights, in the order of their layers.
std::vector<LearnedWeight> PrepareForTraining(Model& model);

// The initializers of the main graph.
std::map<std::string, Value*> StoredWeights(Graph& graph);

// The means and variances of every BatchNormalization, or only of those that this mode trains.
std::vector<std::string> BatchNormStatistics(const Graph& graph);
std::vector<std::string> TrainedStatistics(const Graph& graph, BatchNormMode mode);

void SetBatchNormMode(Graph& graph, BatchNormMode mode);
// Freezes every BatchNormalization, and removes Dropout.
void SetInferenceMode(Graph& graph);

}  // namespace edgeinfer
