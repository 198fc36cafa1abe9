// Linear models and support vector machines.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/checked.h"
#include "ops/ml/common.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

// As in libsvm.
constexpr double kLeastOdds = 1e-7;
constexpr size_t kCouplingRounds = 100;
constexpr double kCouplingError = 0.005;

double Dot(std::span<const double> x, const float* weights) {
  return std::transform_reduce(x.begin(), x.end(), weights, 0.0);
}

class LinearModel : public Predictor {
 public:
  LinearModel(NodeView& node, bool classifies)
      : Predictor(node, classifies ? ReadLabels(node, "classlabels_ints") : Tensor(), classifies),
        weights_(node.Floats("coefficients")),
        intercepts_(node.Floats("intercepts")) {
    node.Ignore({"multi_class"});
    rows_ = !classifies           ? ToSize(node.Positive("targets", 1))
            : intercepts_.empty() ? class_count()
                                  : intercepts_.size();
    one_score_for_two_ = classifies && rows_ == 1 && class_count() == 2;
    Require(weights_.size() % rows_ == 0 && (intercepts_.empty() || intercepts_.size() == rows_) &&
                (!classifies || one_score_for_two_ || rows_ == class_count()),
            "its coefficients, intercepts and classes do not match in number");
    score_count_ = one_score_for_two_ ? 2 : rows_;
    least_features_ = weights_.size() / rows_;
  }

 private:
  size_t Predict(std::span<const double> features, std::span<double> scores,
                 PredictorScratch& /*scratch*/) const override {
    for (size_t row = 0; row < rows_; ++row)
      scores[row] =
          Dot(features, weights_.data() + row * features.size()) + (intercepts_.empty() ? 0 : intercepts_[row]);
    if (!one_score_for_two_) return Best(scores);
    scores[1] = scores[0];
    scores[0] = transform_ == Transform::kNone ? 1 - scores[1] : -scores[1];
    return scores[1] > 0 ? 1 : 0;
  }

  std::vector<float> weights_;
  std::vector<float> intercepts_;
  size_t rows_;
  bool one_score_for_two_;
};

class SupportVectors : public Predictor {
 protected:
  enum class Kind { kLinear, kPolynomial, kRbf, kSigmoid };

  SupportVectors(NodeView& node, bool classifies)
      : Predictor(node, classifies ? ReadLabels(node, "classlabels_ints") : Tensor(), classifies),
        vectors_(node.Floats("support_vectors")),
        coefficients_(node.Floats("coefficients")),
        rho_(node.Floats("rho")),
        kind_(node.Choice<Kind>("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"})),
        parameters_(node.Floats("kernel_params")) {
    parameters_.resize(3);
    Require(!rho_.empty(), "'rho' is missing");
  }

  bool is_linear() const { return kind_ == Kind::kLinear; }

  double Similarity(std::span<const double> x, size_t index) const {
    const float* vector = vectors_.data() + index * x.size();
    const double gamma = parameters_[0];
    if (kind_ == Kind::kRbf) {
      return std::exp(-gamma * std::transform_reduce(x.begin(), x.end(), vector, 0.0, std::plus<>(),
                                                     [](double a, double b) { return (a - b) * (a - b); }));
    }
    const double product = Dot(x, vector);
    if (kind_ == Kind::kLinear) return product;
    return kind_ == Kind::kSigmoid ? std::tanh(gamma * product + parameters_[1])
                                   : std::pow(gamma * product + parameters_[1], parameters_[2]);
  }

  std::vector<float> vectors_;
  std::vector<float> coefficients_;
  std::vector<float> rho_;

 private:
  Kind kind_;
  std::vector<float> parameters_;  // Gamma, coef0, degree.
};

class SvmRegressor : public SupportVectors {
 public:
  explicit SvmRegressor(NodeView& node)
      : SupportVectors(node, /*classifies=*/false),
        count_(ToSize(node.Int("n_supports", 0))),
        one_class_(node.Flag("one_class")) {
    Require(count_ == 0 || (coefficients_.size() == count_ && vectors_.size() % count_ == 0),
            "n_supports does not match the vectors and coefficients");
    least_features_ = count_ == 0 ? coefficients_.size() : vectors_.size() / count_;
  }

 private:
  size_t Predict(std::span<const double> features, std::span<double> scores,
                 PredictorScratch& /*scratch*/) const override {
    double sum = rho_[0] + (count_ == 0 ? Dot(features, coefficients_.data()) : 0);
    for (size_t i = 0; i < count_; ++i) sum += coefficients_[i] * Similarity(features, i);
    scores[0] = !one_class_ ? sum : sum > 0 ? 1 : -1;
    return 0;
  }

  size_t count_;
  bool one_class_;
};

// One against one, as in libsvm: each pair of classes votes.
class SvmClassifier : public SupportVectors {
 public:
  explicit SvmClassifier(NodeView& node)
      : SupportVectors(node, /*classifies=*/true), slopes_(node.Floats("prob_a")), offsets_(node.Floats("prob_b")) {
    const size_t classes = class_count();
    for (const int64_t count : node.Ints("vectors_per_class"))
      starts_.push_back(ToSize(CheckedAdd(static_cast<int64_t>(starts_.back()), static_cast<int64_t>(ToSize(count)))));
    const size_t total = starts_.back();
    const size_t pairs = classes * (classes - 1) / 2;
    least_features_ = total == 0 ? coefficients_.size() / classes : vectors_.size() / total;
    score_count_ = total == 0 || !slopes_.empty() || classes == 2 ? classes : pairs;
    Require(total == 0 ||
                (starts_.size() == classes + 1 && classes >= 2 && coefficients_.size() / total >= classes - 1 &&
                 rho_.size() >= pairs && (slopes_.empty() || (slopes_.size() == pairs && offsets_.size() == pairs))),
            "its vectors, coefficients and classes do not match in number");
  }

 private:
  size_t Predict(std::span<const double> features, std::span<double> scores, PredictorScratch& scratch) const override {
    const size_t classes = class_count();
    const size_t total = starts_.back();
    for (size_t c = 0; total == 0 && c < classes; ++c)
      scores[c] = Dot(features, coefficients_.data() + c * features.size()) + rho_[0];
    if (total == 0) return Best(scores);
    const std::vector<double>& decisions = Decide(features, scratch);
    scratch.votes.assign(classes, 0);
    scratch.odds.assign(slopes_.empty() ? 0 : classes * classes, 0);
    for (size_t i = 0, pair = 0; i < classes; ++i) {
      for (size_t j = i + 1; j < classes; ++j, ++pair) {
        const double decision = decisions[pair] + rho_[pair];
        ++scratch.votes[decision > 0 ? i : j];
        scores[slopes_.empty() ? pair : 0] = decision;
        if (slopes_.empty()) continue;
        scratch.odds[i * classes + j] =
            std::clamp(1 / (1 + std::exp(decision * slopes_[pair] + offsets_[pair])), kLeastOdds, 1 - kLeastOdds);
        scratch.odds[j * classes + i] = 1 - scratch.odds[i * classes + j];
      }
    }
    if (!slopes_.empty()) CouplePairs(scratch.odds, scores);
    if (slopes_.empty() && classes == 2) scores[0] = -(scores[1] = scores[0]);
    return Best(scratch.votes);
  }

  // Calls visit(pair, vector, its coefficient in that pair's decision).
  template <typename Visit>
  void ForEachTerm(const Visit& visit) const {
    for (size_t i = 0, pair = 0; i < class_count(); ++i) {
      for (size_t j = i + 1; j < class_count(); ++j, ++pair) {
        for (const auto& [own, row] : {std::pair(i, j - 1), std::pair(j, i)}) {
          for (size_t v = starts_[own]; v < starts_[own + 1]; ++v)
            visit(pair, v, double{coefficients_[row * starts_.back() + v]});
        }
      }
    }
  }

  const std::vector<double>& Decide(std::span<const double> x, PredictorScratch& scratch) const {
    scratch.decisions.assign(class_count() * (class_count() - 1) / 2, 0);
    if (!is_linear()) {
      scratch.similarities.resize(starts_.back());
      for (size_t v = 0; v < scratch.similarities.size(); ++v) scratch.similarities[v] = Similarity(x, v);
      ForEachTerm([&](size_t pair, size_t v, double coefficient) {
        scratch.decisions[pair] += coefficient * scratch.similarities[v];
      });
      return scratch.decisions;
    }
    // With a linear kernel, a pair's vectors add up to one.
    if (scratch.planes.empty()) {
      scratch.planes.resize(scratch.decisions.size() * x.size());
      ForEachTerm([&](size_t pair, size_t v, double coefficient) {
        for (size_t k = 0; k < x.size(); ++k)
          scratch.planes[pair * x.size() + k] += coefficient * vectors_[v * x.size() + k];
      });
    }
    for (size_t pair = 0; pair < scratch.decisions.size(); ++pair)
      scratch.decisions[pair] = std::transform_reduce(x.begin(), x.end(), scratch.planes.data() + pair * x.size(), 0.0);
    return scratch.decisions;
  }

  // Class probabilities from pairwise ones, by the second method of Wu, Lin and Weng (2004), with libsvm's stopping
  // rule.
  static void CouplePairs(std::span<const double> odds, std::span<double> p) {
    const size_t n = p.size();
    const auto q_times_p = [&](size_t t) {
      double sum = 0;
      for (size_t j = 0; j < n; ++j) sum += odds[j * n + t] * (odds[j * n + t] * p[t] - odds[t * n + j] * p[j]);
      return sum;
    };
    const auto objective = [&] {
      double sum = 0;
      for (size_t t = 0; t < n; ++t) sum += p[t] * q_times_p(t);
      return sum;
    };
    std::fill(p.begin(), p.end(), 1.0 / static_cast<double>(n));
    for (size_t round = 0; round < std::max<size_t>(kCouplingRounds, n); ++round) {
      double value = objective();
      double error = 0;
      for (size_t t = 0; t < n; ++t) error = std::max(error, std::abs(q_times_p(t) - value));
      if (error < kCouplingError / static_cast<double>(n)) return;
      for (size_t t = 0; t < n; ++t) {
        double diagonal = 0;
        for (size_t j = 0; j < n; ++j) diagonal += odds[j * n + t] * odds[j * n + t];
        const double gradient = q_times_p(t);
        const double step = (value - gradient) / diagonal;
        p[t] += step;
        value = (value + step * (step * diagonal + 2 * gradient)) / ((1 + step) * (1 + step));
        for (double& share : p) share /= 1 + step;
      }
    }
  }

  std::vector<float> slopes_;
  std::vector<float> offsets_;
  std::vector<size_t> starts_ = {0};  // Of each class's vectors.
};

constexpr OpSpec kLinearModelRows[] = {
    {"ai.onnx.ml.LinearClassifier", 1, "T>XF", kNumbers, Parse<LinearModel, true>},
    {"ai.onnx.ml.LinearRegressor", 1, "T>F", kNumbers, Parse<LinearModel, false>},
    {"ai.onnx.ml.SVMClassifier", 1, "T>XF", kNumbers, Parse<SvmClassifier>},
    {"ai.onnx.ml.SVMRegressor", 1, "T>F", kNumbers, Parse<SvmRegressor>},
};

}  // namespace

OpGroup LinearModelOps() { return kLinearModelRows; }

}  // namespace edgeinfer
