// Convolutions, matrix products and pools.
#include "kernels/pooling.h"
#include "kernels/repacking.h"
#include "kernels/xnnpack/adapters.h"
#include "lowering/kernel_choice.h"
#include "ops/convolution.h"
#include "ops/matmul.h"
#include "ops/pooling.h"

namespace edgeinfer {
namespace {

bool HasConstantWeights(const Node& node) {
  return node.constant_input(1) != nullptr && (node.input(2) == nullptr || node.constant_input(2) != nullptr);
}

Tensor BiasOf(const Node& node) { return node.input(2) != nullptr ? *node.constant_input(2) : Tensor(); }

KernelPtr ChooseConv(const Node& node, const Conv& conv) {
  if (!node.channels_last) return nullptr;
  if (!HasConstantWeights(node)) {
    return MakeRepackingKernel([&conv, clamp = node.clamp](Inputs in) -> KernelPtr {
      if (in[1].rank() > 4) return nullptr;
      return MakeXnnConv(
          {conv.WindowFor(in[1].shape()), conv.group, conv.transposed, in[1], in.has(2) ? in[2] : Tensor(), clamp});
    });
  }
  const Tensor& weights = *node.constant_input(1);
  if (weights.rank() > 4) return nullptr;
  return MakeXnnConv({conv.WindowFor(weights.shape()), conv.group, conv.transposed, weights, BiasOf(node), node.clamp});
}

KernelPtr ChooseDense(const Node& node, bool weights_by_output) {
  const Tensor& weights = *node.constant_input(1);
  const Tensor bias = BiasOf(node);
  const int64_t outputs = weights.dim(weights_by_output ? 0 : 1);
  if (bias.defined() && (bias.rank() == 0 || bias.count() != outputs || bias.shape().back() != outputs)) return nullptr;
  return MakeXnnDense({weights, weights_by_output, bias, node.clamp});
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
  if (node.output()->type.dtype != DType::kFloat32) return nullptr;
  if (node.Is("Conv") || node.Is("ConvTranspose")) return ChooseConv(node, op.as<Conv>());
  if (const auto* pool = dynamic_cast<const Pool*>(&op)) return ChoosePool(node, *pool);
  if (const auto* gemm = dynamic_cast<const Gemm*>(&op)) {
    const bool plain = gemm->alpha == 1 && (gemm->beta == 1 || node.input(2) == nullptr) && !gemm->transpose_a;
    return plain && HasConstantWeights(node) ? ChooseDense(node, gemm->transpose_b) : nullptr;
  }
  if (dynamic_cast<const MatMul*>(&op) == nullptr) return nullptr;
  if (HasConstantWeights(node) && node.constant_input(1)->rank() == 2)
    return ChooseDense(node, /*weights_by_output=*/false);
  return node.input(2) == nullptr && node.clamp.is_identity() ? MakeXnnMatMul() : nullptr;
}

}  // namespace edgeinfer
