// Gradients of activations and of element-wise arithmetic. Where a function has a kink, they take PyTorch's side.
#include <numbers>

#include "ops/math/binary.h"
#include "ops/math/unary.h"
#include "transforms/gradients/rule.h"
#include "transforms/rewrite.h"

namespace edgeinfer::gradients {
namespace {

// In one pass. operators.h says where each function takes its slope.
Term Fused(Term dy, Term at, std::string function, float alpha = 0, float beta = 0) {
  return Call("edgeinfer.ActivationGradient", {dy, at},
              {{"function", std::move(function)}, {"alpha", alpha}, {"beta", beta}});
}

float Alpha(const Backward& b) { return b.op<Unary>().alpha; }
Term Square(Term x) { return x * x; }

void DifferentiateClamp(Backward& b) {
  const Clamp bounds = ClampOf(b.node()).value_or(Clamp());
  b.Give(0, Fused(b.dy(), b.y(), "clamp", bounds.min, bounds.max));
}

void DifferentiateMish(Backward& b) {
  const Term gate = Call("Tanh", {Call("Softplus", {b.x()})});
  b.Give(0, b.dy() * (gate + b.x() * (1 - Square(gate)) * Call("Sigmoid", {b.x()})));
}

void DifferentiateSelu(Backward& b) {
  const double gamma = b.op<Unary>().beta;
  b.Give(0, b.dy() * Where(b.y() > 0, b.builder().Real(gamma), b.y() + gamma * Alpha(b)));
}

void DifferentiatePow(Backward& b) {
  const Term exponent = AsReal(b.x(1));
  const Tensor* constant = b.node().constant_input(1);
  if (constant != nullptr && constant->count() == 1) {
    const double power = constant->Real(0);
    if (power != 0) b.GiveSummed(0, b.dy() * Power(b.x(), power - 1) * power);
    return;
  }
  const Term zero = b.builder().Real(0);
  b.GiveSummed(0, b.dy() * ExceptWhere(Equal(exponent, zero), exponent * Call("Pow", {b.x(), exponent - 1})));
  b.GiveSummed(1, b.dy() * ExceptWhere(Equal(b.x(), zero), b.y() * Log(b.x())));
}

// Equal operands share the gradient.
void DifferentiateExtreme(Backward& b) {
  const Term shared = Where(Equal(b.x(0), b.x(1)), b.dy() * 0.5, b.dy());
  for (const size_t i : {0, 1}) b.GiveSummed(i, OnlyWhere(Equal(b.x(i), b.y()), shared));
}

void DifferentiateArithmetic(Backward& b) {
  const auto& op = b.op<Binary>();
  Require(!op.legacy_axis, "opset 6's broadcasting has no gradient");
  const Term dy = b.dy();
  switch (op.kind) {
    case Binary::kMul:
      b.GiveSummed(1, dy * b.x(0));
      return b.GiveSummed(0, dy * b.x(1));
    case Binary::kDiv:
      b.GiveSummed(0, dy / b.x(1));
      return b.GiveSummed(1, -(dy / b.x(1) * b.y()));
    case Binary::kPRelu:
      b.GiveSummed(1, ExceptWhere(b.x() > 0, dy * b.x()));
      return b.GiveSummed(0, Where(b.x() > 0, dy, dy * b.x(1)));
    default:
      b.GiveSummed(0, dy);
      return b.GiveSummed(1, op.kind == Binary::kSub ? -dy : dy);
  }
}

void DifferentiateWhere(Backward& b) {
  b.GiveSummed(1, OnlyWhere(b.input(0), b.dy()));
  b.GiveSummed(2, ExceptWhere(b.input(0), b.dy()));
}

void DifferentiateCast(Backward& b) {
  const DType from = b.node().input(0)->type.dtype;
  Require(!b.Wants(0) || from == DType::kFloat32, "it reads {}, and quantized and float16 layers have no gradient",
          from);
  b.Give(0, b.dy());
}

constexpr GradientRule kPointwiseRules[] = {
    {"Add|Div|Mul|PRelu|Sub", DifferentiateArithmetic},
    {"Max|Min", DifferentiateExtreme},
    {"Pow", DifferentiatePow},
    {"Where", DifferentiateWhere},
    {"Cast|CastLike", DifferentiateCast},
    {"edgeinfer.KeyedDropout",
     [](Backward& b) {
       b.Give(0, b.builder().AddLike(b.node(), {b.dy(), b.input(1)})[0]);
     }},
    // Flat wherever they have a slope at all.
    {"Bernoulli|Ceil|EyeLike|Floor|Hardmax|RandomNormalLike|RandomUniformLike|Round|Sign", [](Backward& /*b*/) {}},

    {"Clip|Relu", DifferentiateClamp},
    {"Gelu", [](Backward& b) { b.Give(0, Fused(b.dy(), b.x(), b.op<Gelu>().approximate ? "tanh-gelu" : "Gelu")); }},
    {"HardSigmoid", [](Backward& b) { b.Give(0, Fused(b.dy(), b.y(), "clamp", 0, 1) * Alpha(b)); }},
    {"HardSwish|LeakyRelu|Swish", [](Backward& b) { b.Give(0, Fused(b.dy(), b.x(), b.node().op_type, Alpha(b))); }},
    {"Sigmoid|Tanh", [](Backward& b) { b.Give(0, Fused(b.dy(), b.y(), b.node().op_type)); }},
    {"Celu", [](Backward& b) { b.Give(0, Where(b.x() > 0, b.dy(), b.dy() * (b.y() * (1.0 / Alpha(b)) + 1))); }},
    {"Elu", [](Backward& b) { b.Give(0, Where(b.x() > 0, b.dy(), b.dy() * (b.y() + Alpha(b)))); }},
    {"Mish", DifferentiateMish},
    {"Selu", DifferentiateSelu},
    {"Shrink", [](Backward& b) { b.Give(0, OnlyWhere(Abs(b.x()) > Alpha(b), b.dy())); }},
    {"Softplus", [](Backward& b) { b.Give(0, b.dy() * Call("Sigmoid", {b.x()})); }},
    {"Softsign", [](Backward& b) { b.Give(0, b.dy() / Square(Abs(b.x()) + 1)); }},
    {"ThresholdedRelu", [](Backward& b) { b.Give(0, OnlyWhere(b.x() > Alpha(b), b.dy())); }},

    {"Abs", [](Backward& b) { b.Give(0, b.dy() * Sign(b.x())); }},
    {"Acos", [](Backward& b) { b.Give(0, -b.dy() / Sqrt(1 - Square(b.x()))); }},
    {"Acosh", [](Backward& b) { b.Give(0, b.dy() / Sqrt(Square(b.x()) - 1)); }},
    {"Asin", [](Backward& b) { b.Give(0, b.dy() / Sqrt(1 - Square(b.x()))); }},
    {"Asinh", [](Backward& b) { b.Give(0, b.dy() / Sqrt(Square(b.x()) + 1)); }},
    {"Atan", [](Backward& b) { b.Give(0, b.dy() / (Square(b.x()) + 1)); }},
    {"Atanh", [](Backward& b) { b.Give(0, b.dy() / (1 - Square(b.x()))); }},
    {"Cos", [](Backward& b) { b.Give(0, -b.dy() * Call("Sin", {b.x()})); }},
    {"Cosh", [](Backward& b) { b.Give(0, b.dy() * Call("Sinh", {b.x()})); }},
    {"Erf", [](Backward& b) { b.Give(0, b.dy() * Exp(-Square(b.x())) * (2 * std::numbers::inv_sqrtpi)); }},
    {"Exp", [](Backward& b) { b.Give(0, b.dy() * b.y()); }},
    {"Log", [](Backward& b) { b.Give(0, b.dy() / b.x()); }},
    {"Neg", [](Backward& b) { b.Give(0, -b.dy()); }},
    {"Reciprocal", [](Backward& b) { b.Give(0, -b.dy() * Square(b.y())); }},
    {"Sin", [](Backward& b) { b.Give(0, b.dy() * Call("Cos", {b.x()})); }},
    {"Sinh", [](Backward& b) { b.Give(0, b.dy() * Call("Cosh", {b.x()})); }},
    {"Sqrt", [](Backward& b) { b.Give(0, b.dy() * 0.5 / b.y()); }},
    {"Tan", [](Backward& b) { b.Give(0, b.dy() * (Square(b.y()) + 1)); }},
};

}  // namespace

std::span<const GradientRule> PointwiseRules() { return kPointwiseRules; }

}  // namespace edgeinfer::gradients
