// A model on its way into a trainer, and out of one.
#pragma once

#include <string>
#include <vector>

#include "graph/model.h"
#include "onnx/model_source.h"
#include "transforms/gradients/weights.h"

namespace edgeinfer {

struct TrainableModel {
  // Errors name the model's file.
  explicit TrainableModel(const ModelSource& source);
  // `source` is only for errors, and for its files, which nothing that training writes may replace.
  TrainableModel(Model whole, const ModelSource& source);

  // The learned weights of the last `layers`, or of all.
  std::vector<std::string> WeightsOfLast(size_t layers = ~size_t{0}) const;

  Model model;
  ModelSource origin;
  std::string name;
  std::vector<LearnedWeight> learned;
};

// A copy in inference mode, with the same weights. `outputs` name the values that it is to give; if there are none, it
// keeps its own.
Model ForInference(const Model& model, const std::vector<std::string>& outputs = {});

}  // namespace edgeinfer
