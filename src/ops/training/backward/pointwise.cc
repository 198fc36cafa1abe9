// Normalization per channel, activations and dropout.
#include <cmath>
#include <numbers>

#include "ops/node_view.h"
#include "ops/training/backward/operators.h"

namespace edgeinfer {
namespace {

double Logistic(double x) { return 1 / (1 + std::exp(-x)); }

double Slope(std::string_view function, double v, double alpha, double beta) {
  constexpr double kInverseRootOfTwoPi = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  if (function == "clamp") return v > alpha && v < beta ? 1 : 0;
  if (function == "LeakyRelu") return v > 0 ? 1 : alpha;
  if (function == "Sigmoid") return v * (1 - v);
  if (function == "Tanh") return 1 - v * v;
  if (function == "HardSwish") return v <= -3 ? 0 : v < 3 ? v / 3 + 0.5 : 1;
  if (function == "Swish") return Logistic(alpha * v) * (1 + alpha * v * Logistic(-alpha * v));
  if (function == "Gelu")
    return std::erfc(-v / std::numbers::sqrt2) / 2 + v * std::exp(-v * v / 2) * kInverseRootOfTwoPi;
  EI_ASSERT(function == "tanh-gelu");
  constexpr double kCubic = 0.044715;
  const double u = 4 * kInverseRootOfTwoPi * (v + kCubic * v * v * v);
  return Logistic(u) * (1 + v * Logistic(-u) * 4 * kInverseRootOfTwoPi * (1 + 3 * kCubic * v * v));
}

// Wellons's "lowbias32" hash.
uint32_t Scrambled(uint32_t x) {
  x = (x ^ x >> 16) * 0x7feb352dU;
  x = (x ^ x >> 15) * 0x846ca68bU;
  return x ^ x >> 16;
}

}  // namespace

void ChannelMoments::Infer(const Operands& in, Results out) const {
  out[0].shape = out[1].shape = Dims{in[0].shape().back()};
}

void ChannelMoments::Run(Inputs in, Outputs out) const {
  const int64_t channels = out[0].count();
  const auto rows = static_cast<double>(in[0].count()) / static_cast<double>(channels);
  for (int64_t c = 0; c < channels; ++c) {
    double mean = 0;
    double variance = 0;
    for (int64_t i = c; i < in[0].count(); i += channels) mean += in[0].Real(i) / rows;
    for (int64_t i = c; i < in[0].count(); i += channels) variance += std::pow(in[0].Real(i) - mean, 2) / rows;
    out[0].SetReal(c, mean);
    out[1].SetReal(c, variance);
  }
}

ChannelNorm::ChannelNorm(NodeView& node, Result computed)
    : result(computed), epsilon(node.Float("epsilon")), clamp{node.Float("min"), node.Float("max")} {}

void ChannelNorm::Infer(const Operands& in, Results out) const {
  const Dims channels = {in[kX].shape().back()};
  for (size_t i = kScale; i <= kVariance; ++i) in.RequireShape(i, "each of scale, bias, mean and variance", channels);
  for (TensorType& output : out) output.shape = result == kParameterGradients ? channels : in[kX].shape();
}

void ChannelNorm::Run(Inputs in, Outputs out) const {
  const int64_t channels = in[kScale].count();
  const auto rows = static_cast<double>(in[kX].count()) / static_cast<double>(channels);
  for (int64_t c = 0; c < channels; ++c) {
    const double inverse_deviation = 1 / std::sqrt(in[kVariance].Real(c) + epsilon);
    double scale_gradient = 0;
    double bias_gradient = 0;
    for (int64_t i = c; i < in[kX].count(); i += channels) {
      const double normal = (in[kX].Real(i) - in[kMean].Real(c)) * inverse_deviation;
      const auto y = static_cast<float>(normal * in[kScale].Real(c) + in[kBias].Real(c));
      double gradient = result != kOutput && y > clamp.min && y < clamp.max ? in[kGradient].Real(i) : 0;
      scale_gradient += gradient * normal;
      bias_gradient += gradient;
      if (in.has(kScaleGradient)) gradient -= (in[kBiasGradient].Real(c) + normal * in[kScaleGradient].Real(c)) / rows;
      if (result == kOutput) out[0].SetReal(i, clamp(y));
      if (result == kInputGradient) out[0].SetReal(i, gradient * in[kScale].Real(c) * inverse_deviation);
    }
    if (result != kParameterGradients) continue;
    out[0].SetReal(c, scale_gradient);
    out[1].SetReal(c, bias_gradient);
  }
}

ActivationGradient::ActivationGradient(NodeView& node)
    : function(node.String("function")), alpha(node.Float("alpha")), beta(node.Float("beta")) {}

void ActivationGradient::Infer(const Operands& in, Results out) const {
  in.RequireShape(0, "the gradient", out[0].shape.emplace(in[1].shape()));
}

void ActivationGradient::Run(Inputs in, Outputs out) const {
  for (int64_t i = 0; i < out[0].count(); ++i)
    out[0].SetReal(i, in[0].Real(i) * Slope(function, in[1].Real(i), alpha, beta));
}

KeyedDropout::KeyedDropout(NodeView& node) : ratio(node.Float("ratio")) {
  Require(ratio >= 0 && ratio < 1, "ratio {} is not in [0, 1)", ratio);
}

void KeyedDropout::Infer(const Operands& in, Results out) const { out[0].shape = in[0].shape(); }

void KeyedDropout::Run(Inputs in, Outputs out) const {
  const auto key = static_cast<uint64_t>(in[1].Integer(0));
  for (int64_t i = 0; i < out[0].count(); ++i) {
    const uint32_t draw = Scrambled(Scrambled(static_cast<uint32_t>(key + i)) ^ static_cast<uint32_t>(key >> 32));
    out[0].SetReal(i, static_cast<float>(draw >> 8) * 0x1p-24F >= ratio ? in[0].Real(i) / (1 - ratio) : 0);
  }
}

}  // namespace edgeinfer
