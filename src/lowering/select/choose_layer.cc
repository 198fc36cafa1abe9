// Convolutions, matrix products and pools that are not part of a chain.
#include "kernels/nodes/pooling.h"
#include "kernels/nodes/repacking.h"
#include "kernels/xnnpack/xnn_kernels.h"
#include "lowering/select/kernel_table.h"
#include "lowering/select/layers.h"
#include "ops/math/matmul.h"
#include "ops/nn/convolution.h"
#include "ops/nn/pooling.h"

namespace edgeinfer {
namespace {

KernelPtr ChooseComputedConv(const Node& node, const Conv& conv) {
  if (!node.channels_last) return nullptr;
  return MakeRepackingKernel([&conv, clamp = node.clamp](Inputs in) -> KernelPtr {
    if (in[1].rank() > 4) return nullptr;
    return MakeXnnConv(
        {conv.WindowFor(in[1].shape()), conv.group, conv.transposed, in[1], in.has(2) ? in[2] : Tensor(), clamp});
  });
}

KernelPtr ChoosePool(const Node& node, const Pool& pool) {
  if (!node.channels_last || pool.window.rank() > 2 || pool.kind == Pool::kLp || node.output(1) != nullptr)
    return nullptr;
  return MakePoolKernel(pool.window, pool.kind == Pool::kMax ? PoolKind::kMax
                                     : pool.count_padding    ? PoolKind::kAverageWithPadding
                                                             : PoolKind::kAverage);
}

}  // namespace

KernelPtr ChooseLayerKernel(const Node& node, const Operator& op) {
  if (const std::optional<ConvLayer> conv = ConvLayerOf(node, op)) return MakeXnnConv(*conv);
  if (const std::optional<DenseLayer> dense = DenseLayerOf(node, op)) return MakeXnnDense(*dense);
  if (node.output()->type.dtype != DType::kFloat32) return nullptr;
  if (node.Is("Conv") || node.Is("ConvTranspose")) return ChooseComputedConv(node, op.as<Conv>());
  if (const auto* pool = dynamic_cast<const Pool*>(&op)) return ChoosePool(node, *pool);
  if (dynamic_cast<const MatMul*>(&op) == nullptr) return nullptr;
  return node.input(2) == nullptr && node.clamp.is_identity() ? MakeXnnMatMul() : nullptr;
}

}  // namespace edgeinfer
