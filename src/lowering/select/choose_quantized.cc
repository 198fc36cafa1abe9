// Conversions to and from 8 bits, and the operators on such data that are not part of a chain.
#include "kernels/chains/stages.h"
#include "kernels/nodes/elementwise.h"
#include "kernels/nodes/int16_layers.h"
#include "kernels/nodes/int8_matmul.h"
#include "kernels/nodes/pooling.h"
#include "kernels/nodes/quantization.h"
#include "lowering/select/choosers.h"
#include "lowering/select/layers.h"
#include "ops/language/compact_weights.h"
#include "ops/math/binary.h"
#include "ops/nn/convolution.h"
#include "ops/nn/pooling.h"
#include "ops/quantized/quantization.h"

namespace edgeinfer {
namespace {

constexpr Refusal kNotBetweenFloatAndBytes = {"it does not convert between float32 and 8 bits"};
constexpr Refusal kSeveralInputZeroPoints = {"its input may have more than one zero point"};

bool IsBetweenFloatAndBytes(const Value& real, const Value& scale, const Value& integer) {
  return real.type.dtype == DType::kFloat32 && scale.type.dtype == DType::kFloat32 &&
         kBytes.contains(integer.type.dtype);
}

AxisFinder ScaledAxis(const Operator& op) {
  return [&op](size_t rank) { return op.Axis(op.as<LinearQuantization>().axis, rank); };
}

// Of a ConvInteger or a MatMulInteger.
struct IntegerOperands {
  explicit IntegerOperands(const Node& node)
      : has_one_input_zero(node.input(2) == nullptr ||
                           (node.input(2)->type.shape && Product(*node.input(2)->type.shape) == 1)),
        weights(node.input(3) == nullptr || node.constant_input(3) != nullptr ? node.constant_input(1) : nullptr),
        zero_points(node.constant_input(3) != nullptr ? *node.constant_input(3) : Tensor()) {}

  bool has_constant_matrix() const {
    return weights != nullptr && weights->rank() == 2 &&
           (zero_points.count() <= 1 || zero_points.count() == weights->dim(1));
  }

  bool has_one_input_zero;
  const Tensor* weights;  // Null unless they and their zero points are constant.
  Tensor zero_points;
};

std::optional<Refusal> CheckIntegerConv(const Node& node, const IntegerOperands& operands) {
  if (!operands.has_one_input_zero) return kSeveralInputZeroPoints;
  if (operands.weights == nullptr) return kComputedWeights;
  if (!node.channels_last) return kOtherSpatialRank;
  return std::nullopt;
}

}  // namespace

KernelChoice ChooseQuantize(const Node& node, const Operator& op) {
  if (!IsBetweenFloatAndBytes(*node.input(0), *node.input(1), *node.output())) return kNotBetweenFloatAndBytes;
  return MakeQuantizeKernel(ScaledAxis(op));
}

KernelChoice ChooseDequantize(const Node& node, const Operator& op) {
  if (!IsBetweenFloatAndBytes(*node.output(), *node.input(1), *node.input(0))) return kNotBetweenFloatAndBytes;
  return MakeDequantizeKernel(ScaledAxis(op));
}

KernelChoice ChooseDynamicQuantize(const Node& /*node*/, const Operator& /*op*/) { return MakeDynamicQuantizeKernel(); }

KernelChoice ChooseInt8MatMul(const Node& node, const Operator& /*op*/) {
  const IntegerOperands operands(node);
  if (!operands.has_one_input_zero) return kSeveralInputZeroPoints;
  if (!operands.has_constant_matrix()) return Refusal{"its second factor is not a constant matrix"};
  return MakeInt8MatMulKernel(*operands.weights, /*weights_by_output=*/false, operands.zero_points);
}

KernelChoice ChooseScaledInt8MatMul(const Node& node, const Operator& op) {
  if (node.FindAttribute("__own_weights") == nullptr)
    return Refusal{"its input is not int8, or its weights are shared"};
  const Tensor* codes = node.constant_input(CompactMatMul::kCodes);
  const Tensor* zeros = node.constant_input(CompactMatMul::kZeros);
  if (codes == nullptr || (zeros == nullptr && node.input(CompactMatMul::kZeros) != nullptr)) return kComputedWeights;
  const MatrixFormat& format = op.as<CompactMatMul>().format;
  const bool by_output = format.depth_stride == 1 && format.columns == codes->dim(0);
  return MakeInt8MatMulKernel(*codes, by_output, zeros != nullptr ? *zeros : Tensor(),
                              {CompactMatMul::kDataZero, CompactMatMul::kFactor, CompactMatMul::kBias});
}

KernelChoice ChooseInt16MatMul(const Node& node, const Operator& /*op*/) {
  const IntegerOperands operands(node);
  if (!operands.has_one_input_zero) return kSeveralInputZeroPoints;
  return MakeInt16MatMulKernel(operands.has_constant_matrix() ? *operands.weights : Tensor(), operands.zero_points);
}

KernelChoice ChooseInt8Conv(const Node& node, const Operator& op) {
  const IntegerOperands operands(node);
  if (const std::optional<Refusal> refusal = CheckIntegerConv(node, operands)) return *refusal;
  const auto& conv = op.as<Conv>();
  if (conv.group != 1) return Refusal{"it has groups"};
  const Window window = conv.WindowFor(operands.weights->shape());
  return MakeInt8MatMulKernel(*operands.weights, /*weights_by_output=*/true, operands.zero_points, {},
                              IsPointwise(window) ? std::nullopt : std::optional(window));
}

KernelChoice ChooseInt16Conv(const Node& node, const Operator& op) {
  const IntegerOperands operands(node);
  if (const std::optional<Refusal> refusal = CheckIntegerConv(node, operands)) return *refusal;
  const auto& conv = op.as<Conv>();
  if (operands.weights->rank() > 4) return kOtherSpatialRank;
  return MakeInt16ConvKernel(conv.WindowFor(operands.weights->shape()), conv.group, *operands.weights,
                             operands.zero_points);
}

KernelChoice ChooseInt8Arithmetic(const Node& node, const Operator& op) {
  NodeView attributes(node);
  const Binary::Kind kind = op.wrapped().as<Binary>().kind;
  return MakeInt8ArithmeticKernel(kind == Binary::kAdd   ? BinaryLoop::kAdd
                                  : kind == Binary::kSub ? BinaryLoop::kSub
                                                         : BinaryLoop::kMul,
                                  attributes.Floats("scales"), attributes.Ints("zero_points"));
}

KernelChoice ChooseInt8AveragePool(const Node& node, const Operator& op) {
  if (!node.channels_last) return kOtherSpatialRank;
  NodeView attributes(node);
  const std::vector<float> scales = attributes.Floats("scales");
  const std::vector<int64_t> zero_points = attributes.Ints("zero_points");
  const Int8Scaling input = {scales[0], static_cast<int8_t>(zero_points[0])};
  const Int8Scaling output = {scales[1], static_cast<int8_t>(zero_points[1])};
  if (op.wrapped().spec().name == "GlobalAveragePool")
    return MakeInt8PoolKernel(std::nullopt, PoolKind::kAverage, input, output);
  const auto& pool = op.wrapped().as<Pool>();
  return MakeInt8PoolKernel(pool.window, pool.count_padding ? PoolKind::kAverageWithPadding : PoolKind::kAverage, input,
                            output);
}

KernelChoice ChooseFlipSign(const Node& /*node*/, const Operator& /*op*/) { return MakeFlipSignKernel(); }

KernelChoice ChooseLookup(const Node& node, const Operator& /*op*/) {
  return MakeLookupKernel(NodeView(node).TensorValue("table"));
}

}  // namespace edgeinfer
