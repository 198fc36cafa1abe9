#include "ops/ml/common.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "base/checked.h"

namespace edgeinfer {
namespace {

constexpr int kNewtonSteps = 100;
constexpr double kCountsAsZero = 1e-7;  // For SOFTMAX_ZERO, as in ONNX Runtime.

// The inverse of the normal distribution function, by Newton's method.
double Probit(double p) {
  if (!(p > 0 && p < 1)) return p == 0 ? -HUGE_VAL : p == 1 ? HUGE_VAL : std::nan("");
  double x = 0;
  for (int step = 0; step < kNewtonSteps; ++step) {
    x -= (0.5 * std::erfc(-x / std::numbers::sqrt2) - p) * std::sqrt(2 * std::numbers::pi) * std::exp(x * x / 2);
  }
  return x;
}

}  // namespace

Tensor ReadLabels(NodeView& node, std::string_view ints_name, std::string_view strings_name) {
  const std::vector<int64_t> ints = node.Ints(ints_name);
  const std::vector<std::string> strings = node.Strings(strings_name);
  return !strings.empty() ? Tensor::FromStrings(strings) : !ints.empty() ? Tensor::FromInts(ints) : Tensor();
}

std::vector<double> ReadReals(NodeView& node, const std::string& name) {
  const std::vector<float> floats = node.Floats(name);
  std::vector<double> reals(floats.begin(), floats.end());
  const Tensor tensor = node.TensorValue(name + "_as_tensor");
  for (int64_t i = 0; i < tensor.count(); ++i) reals.push_back(tensor.Real(i));
  return reals;
}

KeyIndex::KeyIndex(Tensor keys) : keys_(std::move(keys)) {
  Require(keys_.defined(), "it has no keys or categories");
  for (int64_t i = 0; i < keys_.count(); ++i) positions_[KeyOf(keys_, i)] = i;
}

void KeyIndex::RequireComparable(DType dtype) const {
  Require(dtype == DType::kUndefined || (dtype == DType::kString) == (keys_.dtype() == DType::kString),
          "the input is {}, but the keys are {}", dtype, keys_.dtype());
}

int64_t KeyIndex::Find(const Tensor& x, int64_t i) const {
  const auto found = positions_.find(KeyOf(x, i));
  return found != positions_.end() ? found->second : -1;
}

int64_t KeyIndex::KeyOf(const Tensor& x, int64_t i) const {
  if (x.dtype() == DType::kString) return x.data<uint32_t>()[i];
  if (!IsFloat(keys_.dtype())) return x.Integer(i);
  return std::isnan(x.Real(i)) ? -1 : std::bit_cast<int64_t>(x.Real(i) + 0.0);  // Adding 0 turns -0 into 0.
}

Predictor::Predictor(Transform transform) : transform_(transform) {}

Predictor::Predictor(NodeView& node, Tensor labels, bool classifies)
    : transform_(node.Choice<Transform>("post_transform", {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"})),
      labels_(std::move(labels)) {
  Require(labels_.defined() == classifies, "it has no class labels");
}

DType Predictor::OutputType(size_t /*output*/, const Operands& /*in*/) const { return labels_.dtype(); }

void Predictor::Infer(const Operands& in, Results out) const {
  in.RequireRank(0, "the input", 1, 2);
  const Dim surplus = in[0].shape().back() - static_cast<int64_t>(least_features_);
  Require(!surplus.is_number() || surplus == 0 || (surplus.number() > 0 && !needs_exact_features_),
          "it needs {} features, but the input is {}", least_features_, in[0].shape());
  const Dim rows = in[0].rank() == 2 ? in[0].dim(0) : 1;
  out[0].shape = Dims{rows};
  out.back().shape = Dims{rows, static_cast<int64_t>(score_count_)};
}

size_t Predictor::Best(std::span<const double> scores) {
  return static_cast<size_t>(std::max_element(scores.begin(), scores.end()) - scores.begin());
}

void Predictor::ApplyTransform(std::span<double> scores) const {
  if (transform_ == Transform::kNone || scores.empty()) return;
  const double top = scores[Best(scores)];
  double total = 0;
  for (double& score : scores) {
    if (transform_ == Transform::kLogistic) {
      score = 1 / (1 + std::exp(-score));
    } else if (transform_ == Transform::kProbit) {
      score = Probit(score);
    } else {
      total += score =
          transform_ == Transform::kSoftmaxZero && std::abs(score) <= kCountsAsZero ? 0 : std::exp(score - top);
    }
  }
  for (double& score : scores) score /= total > 0 ? total : 1;
}

void Predictor::RunWith(Inputs in, Outputs out, PredictorScratch& scratch) const {
  Tensor& y = out[out.size() - 1];
  scratch.features.resize(ToSize(in[0].shape().back()));
  for (int64_t row = 0, read = 0, written = 0; row < y.dim(0); ++row) {
    for (double& feature : scratch.features) feature = in[0].Real(read++);
    scratch.scores.assign(score_count_, 0);
    const size_t winner = Predict(scratch.features, scratch.scores, scratch);
    if (labels_.defined()) out[0].SetElement(row, labels_, static_cast<int64_t>(winner));
    ApplyTransform(scratch.scores);
    for (const double score : scratch.scores) y.SetReal(written++, score);
  }
}

}  // namespace edgeinfer
