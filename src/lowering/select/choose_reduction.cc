// Reductions and normalizations, all in float32.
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

// Axes of size 1 do not count.
OrRefusal<AxisSplit> ReducedBlock(const Reduce& op, Inputs in) {
  const Shape& shape = in[0].shape();
  const AxisSet reduced = op.Reduced(op.axes.Get(in), shape.size());
  AxisSplit split{1, 1, 1};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (reduced[axis] && shape[axis] > 1 && split.inner > 1) return Refusal{"its axes are not neighbours in memory"};
    (reduced[axis] ? split.extent : split.extent == 1 ? split.outer : split.inner) *= shape[axis];
  }
  return split;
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
  if (!TakesAndGivesFloat32(node)) return kNotFloat32;
  const auto& reduce = op.as<Reduce>();
  const ReduceLoop loop = reduce.kind == Reduce::kMax   ? ReduceLoop::kMax
                          : reduce.kind == Reduce::kMin ? ReduceLoop::kMin
                                                        : ReduceLoop::kSum;
  return MakeReduceKernel([&reduce](Inputs in) { return ReducedBlock(reduce, in); }, loop,
                          reduce.kind == Reduce::kMean);
}

KernelChoice ChooseSoftmax(const Node& node, const Operator& op) {
  if (!TakesAndGivesFloat32(node)) return kNotFloat32;
  const auto& softmax = op.as<Softmax>();
  return MakeSoftmaxKernel([&softmax](Inputs in) { return softmax.Lines(in[0].shape()); },
                           softmax.kind == Softmax::kLogSoftmax);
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
  if (!node.channels_last) return kOtherSpatialRank;
  if (norm.scale_per_group) return Refusal{"it has a scale per group, as in opset 18"};
  return MakeGroupNormKernel(norm.groups, norm.epsilon);
}

}  // namespace edgeinfer
