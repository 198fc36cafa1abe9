// Reductions and normalizations.
#include "kernels/nodes/normalization.h"
#include "kernels/nodes/reduction.h"
#include "lowering/select/choosers.h"
#include "lowering/select/layers.h"
#include "ops/math/reduction.h"
#include "ops/nn/normalization.h"
#include "ops/nn/softmax.h"

namespace edgeinfer {
namespace {

bool TakesAndGivesFloat32(const Node& node) {
  return node.input(0)->type.dtype == DType::kFloat32 && node.output()->type.dtype == DType::kFloat32;
}

OrRefusal<AxisSplit> NormalizedRows(const LayerNormalization& op, Inputs in) {
  const size_t first = NormalizeAxis(op.axis, in[0].rank());
  const AxisSplit split = SplitAround(in[0].shape(), first, in[0].rank());
  for (size_t i = 1; i < in.size(); ++i) {
    const size_t leading = in.has(i) ? in[i].rank() - std::min(in[i].rank(), in[0].rank() - first) : 0;
    if (in.has(i) && (in[i].count() != split.extent || SplitAround(in[i].shape(), leading, leading).outer != 1))
      return Refusal{"its scale or bias does not have the shape of one row"};
  }
  return split;
}

}  // namespace

KernelChoice ChooseReduce(const Node& node, const Operator& op) {
  const auto& reduce = op.as<Reduce>();
  const ReduceLoop loop = reduce.kind == Reduce::kMax    ? ReduceLoop::kMax
                          : reduce.kind == Reduce::kMin  ? ReduceLoop::kMin
                          : reduce.kind == Reduce::kProd ? ReduceLoop::kProduct
                                                         : ReduceLoop::kSum;
  return MakeReduceKernel([&reduce](Inputs in) { return reduce.Reduced(reduce.axes.Get(in), in[0].rank()); }, loop,
                          node.input(0)->type.dtype, reduce.kind == Reduce::kMean);
}

KernelChoice ChooseArgExtreme(const Node& node, const Operator& op) {
  const auto& find = op.as<ArgExtreme>();
  return MakeArgExtremeKernel([&find](size_t rank) { return find.Axis(find.axis, rank); },
                              find.largest ? ReduceLoop::kMax : ReduceLoop::kMin, node.input(0)->type.dtype, find.last);
}

KernelChoice ChooseRunningSum(const Node& node, const Operator& op) {
  return MakeRunningSumKernel(node.input(0)->type.dtype, op.as<Cumulative>().exclusive, op.as<Cumulative>().reverse);
}

KernelChoice ChooseSoftmax(const Node& node, const Operator& op) {
  if (!TakesAndGivesFloat32(node)) return kNotFloat32;
  const auto& softmax = op.as<Softmax>();
  const SplitFinder lines = [&softmax](Inputs in) { return softmax.Lines(in[0].shape()); };
  if (softmax.kind == Softmax::kHardmax) return MakeHardmaxKernel(lines);
  return MakeSoftmaxKernel(lines, softmax.kind == Softmax::kLogSoftmax);
}

KernelChoice ChooseLayerNorm(const Node& node, const Operator& op) {
  if (!TakesAndGivesFloat32(node)) return kNotFloat32;
  if (node.output(1) != nullptr || node.output(2) != nullptr) return Refusal{"it also gives its statistics"};
  const auto& norm = op.as<LayerNormalization>();
  return MakeLayerNormKernel([&norm](Inputs in) { return NormalizedRows(norm, in); }, norm.epsilon, norm.centered);
}

KernelChoice ChooseGroupNorm(const Node& node, const Operator& op) {
  if (!TakesAndGivesFloat32(node)) return kNotFloat32;
  const auto& norm = op.as<GroupNormalization>();
  if (norm.scale_per_group) return Refusal{"it has a scale per group, as in opset 18"};
  return MakeGroupNormKernel(node.channels_last, norm.groups, norm.epsilon);
}

KernelChoice ChooseBatchNorm(const Node& node, const Operator& op) {
  for (const Value* input : node.inputs()) {
    if (input->type.dtype != DType::kFloat32) return kNotFloat32;
  }
  const auto& norm = op.as<BatchNormalization>();
  if (norm.training || !norm.per_channel) return Refusal{"it is not inference per channel"};
  return MakeBatchNormKernel(node.channels_last, norm.epsilon);
}

}  // namespace edgeinfer
