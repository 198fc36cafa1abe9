#include "kernels/nodes/reduction.h"
#include "lowering/select/kernel_table.h"
#include "ops/math/reduction.h"
#include "ops/nn/normalization.h"
#include "ops/nn/softmax.h"

namespace edgeinfer {
namespace {

// Nullopt unless the reduced axes, those of size 1 aside, are neighbours.
std::optional<AxisSplit> ReducedBlock(const Reduce& op, Inputs in) {
  const Shape& shape = in[0].shape();
  const AxisSet reduced = op.Reduced(op.axes.Get(in), shape.size());
  AxisSplit split{1, 1, 1};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (reduced[axis] && shape[axis] > 1 && split.inner > 1) return std::nullopt;
    (reduced[axis] ? split.extent : split.extent == 1 ? split.outer : split.inner) *= shape[axis];
  }
  return split;
}

KernelPtr ChooseReduce(const Reduce& op) {
  const SplitFinder block = [&op](Inputs in) { return ReducedBlock(op, in); };
  switch (op.kind) {
    case Reduce::kSum:
    case Reduce::kMean:
      return MakeReduceKernel(block, ReduceLoop::kSum, op.kind == Reduce::kMean);
    case Reduce::kMax:
      return MakeReduceKernel(block, ReduceLoop::kMax, /*mean=*/false);
    case Reduce::kMin:
      return MakeReduceKernel(block, ReduceLoop::kMin, /*mean=*/false);
    default:
      return nullptr;
  }
}

KernelPtr ChooseLayerNorm(const Node& node, const LayerNormalization& op) {
  if (node.output(1) != nullptr || node.output(2) != nullptr) return nullptr;
  const SplitFinder rows = [&op](Inputs in) -> std::optional<AxisSplit> {
    const size_t first = NormalizeAxis(op.axis, in[0].rank());
    const AxisSplit split = SplitAround(in[0].shape(), first, in[0].rank());
    for (size_t i = 1; i < in.size(); ++i) {
      const size_t leading = in.has(i) ? in[i].rank() - std::min(in[i].rank(), in[0].rank() - first) : 0;
      if (in.has(i) && (in[i].count() != split.extent || SplitAround(in[i].shape(), leading, leading).outer != 1))
        return std::nullopt;
    }
    return split;
  };
  return MakeLayerNormKernel(rows, op.epsilon, op.centered);
}

}  // namespace

KernelPtr ChooseReductionKernel(const Node& node, const Operator& op) {
  if (node.input(0)->type.dtype != DType::kFloat32 || node.output()->type.dtype != DType::kFloat32) return nullptr;
  if (const auto* reduce = dynamic_cast<const Reduce*>(&op)) return ChooseReduce(*reduce);
  if (const auto* norm = dynamic_cast<const LayerNormalization*>(&op)) return ChooseLayerNorm(node, *norm);
  if (const auto* norm = dynamic_cast<const GroupNormalization*>(&op)) {
    return node.channels_last && !norm->scale_per_group ? MakeGroupNormKernel(norm->groups, norm->epsilon) : nullptr;
  }
  const auto* softmax = dynamic_cast<const Softmax*>(&op);
  if (softmax == nullptr || softmax->kind == Softmax::kHardmax) return nullptr;
  return MakeSoftmaxKernel([softmax](Inputs in) { return softmax->Lines(in[0].shape()); },
                           softmax->kind == Softmax::kLogSoftmax);
}

}  // namespace edgeinfer
