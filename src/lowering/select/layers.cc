#include "lowering/select/layers.h"

#include <utility>

#include "kernels/platform/loop_choice.h"
#include "ops/math/binary.h"
#include "ops/math/matmul.h"
#include "ops/math/unary.h"
#include "ops/nn/convolution.h"
#include "transforms/rewrite.h"

namespace edgeinfer {
namespace {

bool HasConstantWeights(const Node& node) {
  return node.constant_input(1) != nullptr && (node.input(2) == nullptr || node.constant_input(2) != nullptr);
}

Tensor BiasOf(const Node& node) { return node.input(2) != nullptr ? *node.constant_input(2) : Tensor(); }

// To be asked before the tensor is copied.
bool IsSoleOwner(const Value& weights) {
  return weights.uses().size() == 1 && weights.constant()->memory().use_count() == 1;
}

// Lowering made it, with the inputs of QLinearConv, of which all but the first are constants.
bool IsInt8Layer(const Operator& op) {
  return op.spec().name == "edgeinfer.Int8Conv" || op.spec().name == "edgeinfer.Int8Dense";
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

OrRefusal<Activation> PowerOf(const Node& node, const Binary& op) {
  if (op.legacy_axis) return kLegacyBroadcast;
  const Tensor* exponent = node.constant_input(1);
  if (exponent == nullptr || exponent->count() != 1) return Refusal{"its exponent is not one constant"};
  constexpr std::pair<double, const char*> kLoops[] = {{2, "square"}, {3, "cube"}, {0.5, "Sqrt"}, {-1, "Reciprocal"}};
  for (const auto& [power, loop] : kLoops) {
    if (exponent->Real(0) == power) return Activation{FindUnaryLoop(loop)};
  }
  return Refusal{"its exponent is not 2, 3, 0.5 or -1"};
}

}  // namespace

OrRefusal<ConvLayer> ConvLayerOf(const Node& node, const Operator& op) {
  const bool is_int8 = IsInt8Layer(op);
  if (!is_int8 && node.output()->type.dtype != DType::kFloat32) return kNotFloat32;
  if (!node.channels_last) return kOtherSpatialRank;
  if (is_int8 ? node.constant_input(3) == nullptr : !HasConstantWeights(node)) return kComputedWeights;
  const Value& weights = *node.input(is_int8 ? 3 : 1);
  if (weights.constant()->rank() > 5) return kOtherSpatialRank;
  const auto& conv = op.as<Conv>();
  const bool is_sole_owner = IsSoleOwner(weights);
  return ConvLayer{conv.WindowFor(weights.constant()->shape()),
                   conv.group,
                   conv.transposed,
                   *weights.constant(),
                   is_int8 ? *node.constant_input(8) : BiasOf(node),
                   node.clamp,
                   is_int8 ? std::optional(QuantizationOf(node)) : std::nullopt,
                   is_sole_owner};
}

OrRefusal<DenseLayer> DenseLayerOf(const Node& node, const Operator& op) {
  if (IsInt8Layer(op)) {
    if (node.constant_input(3) == nullptr) return kComputedWeights;
    return DenseLayer{*node.constant_input(3), /*weights_by_output=*/false, *node.constant_input(8), Clamp(),
                      QuantizationOf(node)};
  }
  if (node.output()->type.dtype != DType::kFloat32) return kNotFloat32;
  if (!HasConstantWeights(node)) return kComputedWeights;
  if (node.constant_input(1)->rank() != 2) return Refusal{"its weights are not one matrix"};
  const Gemm* gemm = node.Is("Gemm") ? &op.as<Gemm>() : nullptr;
  if (gemm != nullptr && (gemm->alpha != 1 || (gemm->beta != 1 && node.input(2) != nullptr) || gemm->transpose_a))
    return Refusal{"it has an alpha, a beta or a transposed input"};
  const bool is_sole_owner = IsSoleOwner(*node.input(1));
  DenseLayer layer = {*node.constant_input(1),
                      gemm != nullptr && gemm->transpose_b,
                      BiasOf(node),
                      node.clamp,
                      std::nullopt,
                      is_sole_owner};
  const int64_t outputs = layer.weights.dim(layer.weights_by_output ? 0 : 1);
  const Tensor& bias = layer.bias;
  if (bias.defined() && (bias.rank() == 0 || bias.count() != outputs || bias.shape().back() != outputs))
    return Refusal{"its bias is not one row"};
  return layer;
}

bool MayBeActivation(const OpSpec& spec) {
  return spec.has(kPointwise) &&
         (spec.name == "Relu" || spec.name == "Clip" || spec.name == "Pow" || FindUnaryLoop(spec.name) != nullptr);
}

OrRefusal<Activation> ActivationOf(const Node& node, const Operator& op) {
  if (node.input(0)->type.dtype != DType::kFloat32) return kNotFloat32;
  if (const std::optional<Clamp> bounds = ClampOf(node))
    return Activation{FindUnaryLoop("clamp"), bounds->min, bounds->max};
  if (node.Is("Clip")) return Refusal{"its bounds are not constant numbers"};
  if (node.Is("Pow")) return PowerOf(node, op.as<Binary>());
  if (node.Is("Gelu") && op.as<Gelu>().approximate) return Activation{FindUnaryLoop("tanh-gelu")};
  const auto& unary = op.as<Unary>();
  return Activation{FindUnaryLoop(op.spec().name), unary.alpha, unary.beta};
}

}  // namespace edgeinfer
