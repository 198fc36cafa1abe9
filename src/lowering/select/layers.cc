#include "lowering/select/layers.h"

#include <utility>

#include "ops/math/binary.h"
#include "ops/math/matmul.h"
#include "ops/math/unary.h"
#include "ops/nn/convolution.h"
#include "ops/table.h"
#include "transforms/rewrite.h"

namespace edgeinfer {
namespace {

bool HasConstantFloatWeights(const Node& node) {
  return node.output()->type.dtype == DType::kFloat32 && node.constant_input(1) != nullptr &&
         (node.input(2) == nullptr || node.constant_input(2) != nullptr);
}

Tensor BiasOf(const Node& node) { return node.input(2) != nullptr ? *node.constant_input(2) : Tensor(); }

// To be asked before the tensor is copied.
bool IsSoleOwner(const Value& weights) {
  return weights.uses().size() == 1 && weights.constant()->memory().use_count() == 1;
}

// Lowering made it, with constants for every input but the first.
bool IsInt8Layer(const Node& node, std::string_view type) {
  return node.domain == kInternalDomain && node.op_type == type && node.constant_input(3) != nullptr;
}

LayerQuantization QuantizationOf(const Node& node) {
  const auto scaling = [&](size_t i) {
    return Int8Scaling{*node.constant_input(i)->data<float>(), *node.constant_input(i + 1)->data<int8_t>()};
  };
  const Tensor& scales = *node.constant_input(4);
  LayerQuantization quantization{scaling(1), scaling(6)};
  for (int64_t c = 0; c < node.constant_input(8)->count(); ++c)
    quantization.weight_scales.push_back(scales.data<float>()[c % scales.count()]);
  return quantization;
}

std::optional<Activation> UnaryOf(const Node& node, const Unary& op) {
  using enum UnaryLoop;
  constexpr std::pair<std::string_view, UnaryLoop> kLoops[] = {{"Abs", kAbs},
                                                               {"Cos", kCos},
                                                               {"Elu", kElu},
                                                               {"Erf", kErf},
                                                               {"Exp", kExp},
                                                               {"HardSigmoid", kHardSigmoid},
                                                               {"HardSwish", kHardSwish},
                                                               {"LeakyRelu", kLeakyRelu},
                                                               {"Log", kLog},
                                                               {"Mish", kMish},
                                                               {"Neg", kNeg},
                                                               {"Reciprocal", kReciprocal},
                                                               {"Sigmoid", kSigmoid},
                                                               {"Sin", kSin},
                                                               {"Softplus", kSoftplus},
                                                               {"Sqrt", kSqrt},
                                                               {"Swish", kSwish},
                                                               {"Tanh", kTanh}};
  if (node.Is("Gelu")) return Activation{op.as<Gelu>().approximate ? kTanhGelu : kGelu};
  for (const auto& [type, loop] : kLoops) {
    if (node.Is(type)) return Activation{loop, op.alpha, op.beta};
  }
  return std::nullopt;
}

std::optional<Activation> PowerOf(const Node& node) {
  const Tensor* exponent = node.constant_input(1);
  if (exponent == nullptr || exponent->count() != 1) return std::nullopt;
  constexpr std::pair<double, UnaryLoop> kLoops[] = {
      {2, UnaryLoop::kSquare}, {3, UnaryLoop::kCube}, {0.5, UnaryLoop::kSqrt}, {-1, UnaryLoop::kReciprocal}};
  for (const auto& [power, loop] : kLoops) {
    if (exponent->Real(0) == power) return Activation{loop};
  }
  return std::nullopt;
}

}  // namespace

std::optional<ConvLayer> ConvLayerOf(const Node& node, const Operator& op) {
  const bool is_int8 = IsInt8Layer(node, "Int8Conv");
  if (!is_int8 && !((node.Is("Conv") || node.Is("ConvTranspose")) && HasConstantFloatWeights(node)))
    return std::nullopt;
  const Tensor& weights = *node.constant_input(is_int8 ? 3 : 1);
  if (!node.channels_last || weights.rank() > 4) return std::nullopt;
  const auto& conv = op.as<Conv>();
  const bool is_sole_owner = IsSoleOwner(*node.input(is_int8 ? 3 : 1));
  return ConvLayer{conv.WindowFor(weights.shape()),
                   conv.group,
                   conv.transposed,
                   weights,
                   is_int8 ? *node.constant_input(8) : BiasOf(node),
                   node.clamp,
                   is_int8 ? std::optional(QuantizationOf(node)) : std::nullopt,
                   is_sole_owner};
}

std::optional<DenseLayer> DenseLayerOf(const Node& node, const Operator& op) {
  if (IsInt8Layer(node, "Int8Dense")) {
    return DenseLayer{*node.constant_input(3), /*weights_by_output=*/false, *node.constant_input(8), Clamp(),
                      QuantizationOf(node)};
  }
  const auto* gemm = dynamic_cast<const Gemm*>(&op);
  const bool plain = gemm != nullptr
                         ? gemm->alpha == 1 && (gemm->beta == 1 || node.input(2) == nullptr) && !gemm->transpose_a
                         : dynamic_cast<const MatMul*>(&op) != nullptr;
  if (!plain || !HasConstantFloatWeights(node) || node.constant_input(1)->rank() != 2) return std::nullopt;
  const bool is_sole_owner = IsSoleOwner(*node.input(1));
  const DenseLayer layer = {*node.constant_input(1),
                            gemm != nullptr && gemm->transpose_b,
                            BiasOf(node),
                            node.clamp,
                            std::nullopt,
                            is_sole_owner};
  const int64_t outputs = layer.weights.dim(layer.weights_by_output ? 0 : 1);
  const Tensor& bias = layer.bias;
  if (bias.defined() && (bias.rank() == 0 || bias.count() != outputs || bias.shape().back() != outputs))
    return std::nullopt;
  return layer;
}

std::optional<Activation> ActivationOf(const Node& node, const Operator& op) {
  if (node.input(0)->type.dtype != DType::kFloat32) return std::nullopt;
  if (const std::optional<Clamp> bounds = ClampOf(node)) return Activation{UnaryLoop::kClamp, bounds->min, bounds->max};
  if (const auto* unary = dynamic_cast<const Unary*>(&op)) return UnaryOf(node, *unary);
  const auto* binary = dynamic_cast<const Binary*>(&op);
  return binary != nullptr && binary->kind == Binary::kPow && !binary->legacy_axis ? PowerOf(node) : std::nullopt;
}

}  // namespace edgeinfer
