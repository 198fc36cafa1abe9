// Replacing a classifier's last layer, its "head".
#pragma once

#include <span>
#include <string>

#include "graph/model.h"

namespace edgeinfer {

// A classifier without its last layer. Its one output is that layer's input, as float32 [batch, features].
struct Trunk {
  // Takes a model that has been through PrepareForTraining().
  explicit Trunk(const Model& classifier);

  // The classifier again, with weights [classes, features] and a bias as its last layer. Its output keeps its name.
  Model WithHead(const Tensor& weights, const Tensor& bias) const;

  Model model;
  ValueInfo old_output;
  bool had_softmax = false;
};

// A head by itself, with weights of zero, which is trained on features that were computed once. It centres and scales
// them first, so that one learning rate suits every trunk.
class LoneHead {
 public:
  // `spread` is the root of the features' mean variance.
  LoneHead(std::span<const float> mean, double spread, int64_t classes);

  Model MakeModel() const;
  // From its trained weights and bias, those for the features as they are.
  std::pair<Tensor, Tensor> Folded(std::span<const NamedTensor> trained) const;

 private:
  Tensor mean_;
  double gain_;
  int64_t classes_;
};

}  // namespace edgeinfer
