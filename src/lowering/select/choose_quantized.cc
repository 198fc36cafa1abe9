#include "kernels/chains/stages.h"
#include "kernels/nodes/elementwise.h"
#include "kernels/nodes/int16_layers.h"
#include "kernels/nodes/int8_matmul.h"
#include "kernels/nodes/pooling.h"
#include "kernels/nodes/quantization.h"
#include "lowering/select/kernel_table.h"
#include "ops/math/binary.h"
#include "ops/nn/convolution.h"
#include "ops/nn/pooling.h"
#include "ops/quantized/quantization.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

KernelPtr ChooseConversion(const Node& node) {
  const bool quantizes = node.Is("QuantizeLinear");
  const DType real = (quantizes ? node.input(0) : node.output())->type.dtype;
  const DType integer = (quantizes ? node.output() : node.input(0))->type.dtype;
  if (real != DType::kFloat32 || node.input(1)->type.dtype != DType::kFloat32 || !kBytes.contains(integer))
    return nullptr;
  return quantizes ? MakeQuantizeKernel() : MakeDequantizeKernel();
}

KernelPtr ChooseIntegerLayer(const Node& node, const Operator& op) {
  const Value* input_zero = node.input(2);
  if (input_zero != nullptr && !(input_zero->type.shape && Product(*input_zero->type.shape) == 1)) return nullptr;
  const Tensor* weights =
      node.input(3) == nullptr || node.constant_input(3) != nullptr ? node.constant_input(1) : nullptr;
  const Tensor zero_points = node.constant_input(3) != nullptr ? *node.constant_input(3) : Tensor();
  if (node.Is("MatMulInteger")) {
    const bool packs = weights != nullptr && weights->rank() == 2 &&
                       (zero_points.count() <= 1 || zero_points.count() == weights->dim(1));
    if (KernelPtr bytes = packs ? MakeInt8MatMulKernel(*weights, /*weights_by_output=*/false, zero_points) : nullptr)
      return bytes;
    return MakeInt16MatMulKernel(packs ? *weights : Tensor(), zero_points);
  }
  if (weights == nullptr || !node.channels_last || weights->rank() > 4) return nullptr;
  const auto& conv = op.as<Conv>();
  const Window window = conv.WindowFor(weights->shape());
  KernelPtr bytes = conv.group == 1 && IsPointwise(window)
                        ? MakeInt8MatMulKernel(*weights, /*weights_by_output=*/true, zero_points)
                        : nullptr;
  return bytes ? std::move(bytes) : MakeInt16ConvKernel(window, conv.group, *weights, zero_points);
}

KernelPtr ChooseWrapped(const Node& node, const Operator& inner) {
  NodeView view(node);
  const std::vector<float> scales = view.Floats("scales");
  const std::vector<int64_t> zero_points = view.Ints("zero_points");
  if (const auto* binary = dynamic_cast<const Binary*>(&inner)) {
    return MakeInt8ArithmeticKernel(binary->kind == Binary::kAdd   ? BinaryLoop::kAdd
                                    : binary->kind == Binary::kSub ? BinaryLoop::kSub
                                                                   : BinaryLoop::kMul,
                                    scales, zero_points);
  }
  if (!node.channels_last) return nullptr;
  const auto* pool = dynamic_cast<const Pool*>(&inner);
  return MakeInt8PoolKernel(pool != nullptr ? std::optional(pool->window) : std::nullopt,
                            pool != nullptr && pool->count_padding ? PoolKind::kAverageWithPadding : PoolKind::kAverage,
                            {scales[0], static_cast<int8_t>(zero_points[0])},
                            {scales[1], static_cast<int8_t>(zero_points[1])});
}

}  // namespace

KernelPtr ChooseQuantizedKernel(const Node& node, const Operator& op) {
  if (node.Is("QuantizeLinear") || node.Is("DequantizeLinear")) return ChooseConversion(node);
  if (node.Is("DynamicQuantizeLinear")) return MakeDynamicQuantizeKernel();
  if (node.Is("ConvInteger") || node.Is("MatMulInteger")) return ChooseIntegerLayer(node, op);
  if (node.Is("MaxPool") && node.channels_last && node.output()->type.dtype == DType::kInt8)
    return MakeInt8PoolKernel(op.as<Pool>().window, PoolKind::kMax);
  if (node.domain != kInternalDomain) return nullptr;
  if (node.op_type == "FlipSign") return MakeFlipSignKernel();
  if (node.op_type == "Int8Lookup") return MakeLookupKernel(NodeView(node).TensorValue("table"));
  return &op.wrapped() != &op ? ChooseWrapped(node, op.wrapped()) : nullptr;
}

}  // namespace edgeinfer
