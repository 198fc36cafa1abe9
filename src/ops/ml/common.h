// What the classical machine-learning operators (ai.onnx.ml) share.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "ops/operator.h"

namespace edgeinfer {

// An attribute that comes as integers or as strings. Undefined if neither is there.
Tensor ReadLabels(NodeView& node, std::string_view ints_name, std::string_view strings_name = "classlabels_strings");

// An attribute that comes as floats, or from opset 3 on as a tensor.
std::vector<double> ReadReals(NodeView& node, const std::string& name);

// Finds an element's position in a list of keys.
class KeyIndex {
 public:
  explicit KeyIndex(Tensor keys);

  const Tensor& keys() const { return keys_; }
  int64_t size() const { return keys_.count(); }
  void RequireComparable(DType dtype) const;
  // -1 if it is not there.
  int64_t Find(const Tensor& x, int64_t i) const;

 private:
  int64_t KeyOf(const Tensor& x, int64_t i) const;

  Tensor keys_;
  std::unordered_map<int64_t, int64_t> positions_;
};

// Kept by a session, so that a run does not allocate.
struct PredictorScratch {
  std::vector<double> features;
  std::vector<double> scores;
  // For a support vector classifier.
  std::vector<double> similarities;
  std::vector<double> planes;
  std::vector<double> decisions;
  std::vector<double> votes;
  std::vector<double> odds;
};

// Turns a row of features into a row of scores; a classifier also picks a label.
class Predictor : public OperatorWith<PredictorScratch> {
 public:
  DType OutputType(size_t output, const Operands& in) const override;
  void Infer(const Operands& in, Results out) const override;
  void RunWith(Inputs in, Outputs out, PredictorScratch& scratch) const override;

  size_t least_features() const { return least_features_; }

 protected:
  enum class Transform { kNone, kSoftmax, kLogistic, kSoftmaxZero, kProbit };

  // `labels` is undefined for a regressor.
  Predictor(NodeView& node, Tensor labels, bool classifies);
  explicit Predictor(Transform transform);  // A regressor.

  // Fills `scores`, which start as zeros, and returns the winning class. The transform is applied afterwards.
  virtual size_t Predict(std::span<const double> features, std::span<double> scores,
                         PredictorScratch& scratch) const = 0;

  static size_t Best(std::span<const double> scores);
  size_t class_count() const { return static_cast<size_t>(labels_.count()); }

  Transform transform_;
  size_t score_count_ = 1;
  size_t least_features_ = 0;
  bool needs_exact_features_ = true;

 private:
  void ApplyTransform(std::span<double> scores) const;

  Tensor labels_;
};

}  // namespace edgeinfer
