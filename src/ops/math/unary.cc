#include "ops/math/unary.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

using Parsed = std::unique_ptr<Operator>;

template <double (*kFunction)(double)>
double Plain(double x, double /*alpha*/, double /*beta*/) {
  return kFunction(x);
}

template <double (*kFunction)(double), Unary::IntegerFunction kOnIntegers = nullptr>
constexpr auto kParsePlain = Parse<Unary, Plain<kFunction>, kOnIntegers>;

std::unique_ptr<Unary> WithAlpha(NodeView& node, float fallback, Unary::RealFunction function) {
  auto op = std::make_unique<Unary>(node, function);
  op->alpha = node.Float("alpha", fallback);
  return op;
}

// Written so that NaN passes through.
double UnitClamp(double x) { return x < 0 ? 0 : x > 1 ? 1 : x; }
double Relu(double x) { return x < 0 ? 0 : x; }
double Sign(double x) { return x < 0 ? -1 : x > 0 ? 1 : x; }
double Negate(double x) { return -x; }
double Reciprocal(double x) { return 1 / x; }
double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double Softplus(double x) { return Relu(x) + std::log1p(std::exp(-std::abs(x))); }
double Softsign(double x) { return x / (1 + std::abs(x)); }
double Mish(double x) { return x * std::tanh(Softplus(x)); }
double HardSwish(double x) { return x * UnitClamp(x / 6 + 0.5); }
double IsNan(double x) { return std::isnan(x) ? 1 : 0; }
double Not(double x) { return x == 0 ? 1 : 0; }
double ExactGelu(double x) { return x * 0.5 * std::erfc(-x / std::numbers::sqrt2); }
double TanhGelu(double x) {
  return x * 0.5 * (1 + std::tanh(std::numbers::sqrt2 * std::numbers::inv_sqrtpi * (x + 0.044715 * x * x * x)));
}

int64_t IntegerNegate(int64_t x, bool /*is_unsigned*/) { return WrappingMul(x, -1); }
int64_t IntegerAbs(int64_t x, bool is_unsigned) { return x < 0 && !is_unsigned ? WrappingMul(x, -1) : x; }
int64_t IntegerRelu(int64_t x, bool /*is_unsigned*/) { return std::max<int64_t>(x, 0); }
int64_t BitwiseNot(int64_t x, bool /*is_unsigned*/) { return ~x; }

Parsed ParseCelu(NodeView& node) {
  return WithAlpha(node, 1, [](double x, double alpha, double) { return x > 0 ? x : alpha * std::expm1(x / alpha); });
}

Parsed ParseElu(NodeView& node) {
  return WithAlpha(node, 1, [](double x, double alpha, double) { return x < 0 ? alpha * std::expm1(x) : x; });
}

Parsed ParseLeakyRelu(NodeView& node) {
  return WithAlpha(node, 0.01F, [](double x, double alpha, double) { return x < 0 ? alpha * x : x; });
}

Parsed ParseThresholdedRelu(NodeView& node) {
  return WithAlpha(node, 1, [](double x, double alpha, double) { return x > alpha ? x : 0; });
}

Parsed ParseSwish(NodeView& node) {
  return WithAlpha(node, 1, [](double x, double alpha, double) { return x * Sigmoid(alpha * x); });
}

Parsed ParseHardSigmoid(NodeView& node) {
  auto op = WithAlpha(node, 0.2F, [](double x, double alpha, double beta) { return UnitClamp(alpha * x + beta); });
  op->beta = node.Float("beta", 0.5F);
  return op;
}

Parsed ParseSelu(NodeView& node) {
  auto op = WithAlpha(node, 1.6732632F,
                      [](double x, double alpha, double gamma) { return gamma * (x > 0 ? x : alpha * std::expm1(x)); });
  op->beta = node.Float("gamma", 1.050701F);
  return op;
}

Parsed ParseShrink(NodeView& node) {
  auto op = std::make_unique<Unary>(node, [](double x, double lambda, double bias) {
    return x < -lambda ? x + bias : x > lambda ? x - bias : 0;
  });
  op->alpha = node.Float("lambd", 0.5F);
  op->beta = node.Float("bias", 0.0F);
  return op;
}

Parsed ParseIsInf(NodeView& node) {
  auto op = std::make_unique<Unary>(node, [](double x, double negative, double positive) {
    return !std::isinf(x) ? 0 : x < 0 ? negative : positive;
  });
  op->alpha = node.Flag("detect_negative", true) ? 1 : 0;
  op->beta = node.Flag("detect_positive", true) ? 1 : 0;
  return op;
}

constexpr OpSpec kUnaryRows[] = {
    {"Abs", 6, "T>T", kNumbers, kParsePlain<std::fabs, IntegerAbs>, kPointwise},
    {"Acos", 7, "T>T", kFloats, kParsePlain<std::acos>, kPointwise},
    {"Acosh", 9, "T>T", kFloats, kParsePlain<std::acosh>, kPointwise},
    {"Asin", 7, "T>T", kFloats, kParsePlain<std::asin>, kPointwise},
    {"Asinh", 9, "T>T", kFloats, kParsePlain<std::asinh>, kPointwise},
    {"Atan", 7, "T>T", kFloats, kParsePlain<std::atan>, kPointwise},
    {"Atanh", 9, "T>T", kFloats, kParsePlain<std::atanh>, kPointwise},
    {"BitwiseNot", 18, "T>T", kIntegers, kParsePlain<Not, BitwiseNot>, kPointwise},
    {"Ceil", 6, "T>T", kFloats, kParsePlain<std::ceil>, kPointwise},
    {"Celu", 12, "T>T", kFloats, ParseCelu, kPointwise},
    {"Clip", 6, "Ttt>T", kNumbers, Parse<Clip>, kPointwise},
    {"Cos", 7, "T>T", kFloats, kParsePlain<std::cos>, kPointwise},
    {"Cosh", 9, "T>T", kFloats, kParsePlain<std::cosh>, kPointwise},
    {"Elu", 6, "T>T", kFloats, ParseElu, kPointwise},
    {"Erf", 9, "T>T", kNumbers, kParsePlain<std::erf>, kPointwise},
    {"Exp", 6, "T>T", kFloats, kParsePlain<std::exp>, kPointwise},
    {"Expm1", 29, "T>T", kFloats, kParsePlain<std::expm1>, kPointwise},
    {"Floor", 6, "T>T", kFloats, kParsePlain<std::floor>, kPointwise},
    {"Gelu", 20, "T>T", kFloats, Parse<Gelu>, kPointwise},
    {"HardSigmoid", 6, "T>T", kFloats, ParseHardSigmoid, kPointwise},
    {"HardSwish", 14, "T>T", kFloats, kParsePlain<HardSwish>, kPointwise},
    {"IsInf", 10, "T>B", kFloats, ParseIsInf, kPointwise},
    {"IsNaN", 9, "T>B", kFloats, kParsePlain<IsNan>, kPointwise},
    {"LeakyRelu", 6, "T>T", kFloats, ParseLeakyRelu, kPointwise},
    {"Log", 6, "T>T", kFloats, kParsePlain<std::log>, kPointwise},
    {"Log1p", 29, "T>T", kFloats, kParsePlain<std::log1p>, kPointwise},
    {"Mish", 18, "T>T", kFloats, kParsePlain<Mish>, kPointwise},
    {"Neg", 6, "T>T", kFloats | kSigned, kParsePlain<Negate, IntegerNegate>, kPointwise},
    {"Not", 1, "T>T", kBools, kParsePlain<Not>, kPointwise},
    {"Reciprocal", 6, "T>T", kFloats, kParsePlain<Reciprocal>, kPointwise},
    {"Relu", 6, "T>T", kFloats | kSigned, kParsePlain<Relu, IntegerRelu>, kPointwise},
    {"Round", 11, "T>T", kFloats, kParsePlain<std::nearbyint>, kPointwise},
    {"Selu", 6, "T>T", kFloats, ParseSelu, kPointwise},
    {"Shrink", 9, "T>T", kNumbers, ParseShrink, kPointwise},
    {"Sigmoid", 6, "T>T", kFloats, kParsePlain<Sigmoid>, kPointwise},
    {"Sign", 9, "T>T", kNumbers, kParsePlain<Sign>, kPointwise},
    {"Sin", 7, "T>T", kFloats, kParsePlain<std::sin>, kPointwise},
    {"Sinh", 9, "T>T", kFloats, kParsePlain<std::sinh>, kPointwise},
    {"Softplus", 1, "T>T", kFloats, kParsePlain<Softplus>, kPointwise},
    {"Softsign", 1, "T>T", kFloats, kParsePlain<Softsign>, kPointwise},
    {"Sqrt", 6, "T>T", kFloats, kParsePlain<std::sqrt>, kPointwise},
    {"Swish", 24, "T>T", kFloats, ParseSwish, kPointwise},
    {"Tan", 7, "T>T", kFloats, kParsePlain<std::tan>, kPointwise},
    {"Tanh", 6, "T>T", kFloats, kParsePlain<std::tanh>, kPointwise},
    {"ThresholdedRelu", 1, "T>T", kFloats, ParseThresholdedRelu, kPointwise},
};

}  // namespace

void Unary::Run(Inputs in, Outputs out) const {
  const Tensor& x = in[0];
  const bool exact = integer != nullptr && !IsFloat(x.dtype());
  const Reals reals(x);
  const Integers integers(x);
  for (int64_t i = 0; i < x.count(); ++i) {
    exact ? StoreInteger(out[0], i, integer(integers[i], kUnsigned.contains(x.dtype())))
          : StoreReal(out[0], i, real(reals[i], alpha, beta));
  }
}

Gelu::Gelu(NodeView& node)
    : Unary(node, Plain<ExactGelu>), approximate(node.Choice<bool>("approximate", {"none", "tanh"})) {
  if (approximate) real = Plain<TanhGelu>;
}

Clip::Clip(NodeView& node) : min(-std::numeric_limits<float>::infinity()), max(-min) {
  if (node.opset() >= 11) return;
  Require(node.input_count() == 1, "before opset 11 the bounds are attributes, not inputs");
  min = node.Float("min", std::numeric_limits<float>::lowest());
  max = node.Float("max", std::numeric_limits<float>::max());
}

void Clip::Infer(const Operands& in, Results out) const {
  in.RequireScalar(1, "min");
  in.RequireScalar(2, "max");
  out[0].shape = in[0].shape();
}

void Clip::Run(Inputs in, Outputs out) const {
  Tensor& y = out[0];
  y.CopyFrom(in[0]);
  for (int64_t i = 0; i < y.count(); ++i) {
    if (y.Real(i) < min) y.SetReal(i, min);
    if (y.Real(i) > max) y.SetReal(i, max);
    if (in.has(1) && IsLess(y, i, in[1], 0)) y.SetElement(i, in[1], 0);
    if (in.has(2) && IsLess(in[2], 0, y, i)) y.SetElement(i, in[2], 0);
  }
}

OpGroup UnaryOps() { return kUnaryRows; }

}  // namespace edgeinfer
