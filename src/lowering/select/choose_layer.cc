// Convolutions, matrix products and pools that are not part of a chain, and recurrent layers.
#include <cmath>

#include "kernels/nodes/convolution.h"
#include "kernels/nodes/pooling.h"
#include "kernels/nodes/recurrent.h"
#include "kernels/nodes/repacking.h"
#include "kernels/xnnpack/xnn_kernels.h"
#include "lowering/select/choosers.h"
#include "lowering/select/layers.h"
#include "ops/nn/convolution.h"
#include "ops/nn/pooling.h"
#include "ops/nn/recurrent.h"
#include "ops/nn/sampling.h"

namespace edgeinfer {

namespace {

KernelChoice WithLayer(const Node& node, const Operator& op, KernelChoice (*make)(const ConvLayer&)) {
  const OrRefusal<ConvLayer> layer = ConvLayerOf(node, op);
  return layer ? make(*layer) : layer.refusal();
}

// In the order of the kernel table.
KernelChoice MakeAnyConv(const ConvLayer& layer) {
  for (const auto make : {MakeDepthwiseKernel, MakeTransposedConvKernel, MakeVolumeConvKernel}) {
    if (KernelChoice kernel = make(layer)) return kernel;
  }
  return MakeXnnConv(layer);
}

}  // namespace

KernelChoice ChooseDepthwise(const Node& node, const Operator& op) { return WithLayer(node, op, MakeDepthwiseKernel); }
KernelChoice ChooseTransposedConv(const Node& node, const Operator& op) {
  return WithLayer(node, op, MakeTransposedConvKernel);
}
KernelChoice ChooseVolumeConv(const Node& node, const Operator& op) {
  return WithLayer(node, op, MakeVolumeConvKernel);
}

KernelChoice ChooseXnnConv(const Node& node, const Operator& op) {
  const OrRefusal<ConvLayer> layer = ConvLayerOf(node, op);
  if (layer) return MakeXnnConv(*layer);
  if (node.output()->type.dtype != DType::kFloat32 || !node.channels_last) return layer.refusal();
  // Its weights are computed.
  return MakeRepackingKernel([&conv = op.as<Conv>(), clamp = node.clamp](Inputs in) {
    return MakeAnyConv(
        {conv.WindowFor(in[1].shape()), conv.group, conv.transposed, in[1], in.has(2) ? in[2] : Tensor(), clamp});
  });
}

KernelChoice ChooseDeformConv(const Node& node, const Operator& op) {
  if (node.output()->type.dtype != DType::kFloat32) return kNotFloat32;
  if (!node.channels_last) return kOtherSpatialRank;
  const Tensor* weights = node.constant_input(1);
  const Tensor* bias = node.constant_input(3);
  if (weights == nullptr || (bias == nullptr && node.input(3) != nullptr)) return kComputedWeights;
  const auto& conv = op.as<DeformConv>();
  return MakeDeformConvKernel({conv.WindowFor(weights->shape()), conv.group, /*transposed=*/false, *weights,
                               bias != nullptr ? *bias : Tensor()},
                              conv.offset_groups);
}

KernelChoice ChooseXnnDense(const Node& node, const Operator& op) {
  const OrRefusal<DenseLayer> layer = DenseLayerOf(node, op);
  if (!layer) return layer.refusal();
  return MakeXnnDense(*layer);
}

KernelChoice ChooseXnnMatMul(const Node& node, const Operator& /*op*/) {
  if (node.output()->type.dtype != DType::kFloat32) return kNotFloat32;
  if (!node.clamp.is_identity()) return Refusal{"it has a clamp"};
  return MakeXnnMatMul();
}

KernelChoice ChooseRecurrent(const Node& node, const Operator& op) {
  const auto& cell = op.as<Recurrent>();
  const Tensor* weights = node.constant_input(Recurrent::kWeights);
  const Tensor* recurrence = node.constant_input(Recurrent::kRecurrence);
  const Tensor* bias = node.constant_input(Recurrent::kBias);
  if (weights == nullptr || recurrence == nullptr || (bias == nullptr && node.input(Recurrent::kBias) != nullptr))
    return kComputedWeights;
  if (weights->dtype() != DType::kFloat32) return kNotFloat32;
  if (!cell.has_default_activations) return Refusal{"it has other activations than the usual ones"};
  if (!std::isinf(cell.clip)) return Refusal{"it clips its gates"};
  if (cell.couples_input_and_forget) return Refusal{"it couples its input and forget gates"};
  if (cell.batch_first) return Refusal{"its batch axis comes first"};
  if (node.input(Recurrent::kPeepholes) != nullptr) return Refusal{"it has peepholes"};
  const auto kind = cell.kind == Recurrent::kLstm  ? RecurrentLayer::kLstm
                    : cell.kind == Recurrent::kGru ? RecurrentLayer::kGru
                                                   : RecurrentLayer::kRnn;
  return MakeRecurrentKernel(
      {kind, cell.reverse, cell.linear_before_reset, *weights, *recurrence, bias != nullptr ? *bias : Tensor()});
}

KernelChoice ChoosePool(const Node& node, const Operator& op) {
  const auto& pool = op.as<Pool>();
  if (node.output(1) != nullptr) return Refusal{"it also gives the indices of its maxima"};
  const DType dtype = node.output()->type.dtype;
  if (pool.window.rank() > 3) return kOtherSpatialRank;
  if (dtype == DType::kInt8 && node.channels_last) return MakeInt8PoolKernel(pool.window, PoolKind::kMax);
  if (dtype != DType::kFloat32) return kNotFloat32;
  const PoolKind kind = pool.kind == Pool::kMax ? PoolKind::kMax
                        : pool.count_padding    ? PoolKind::kAverageWithPadding
                                                : PoolKind::kAverage;
  return (node.channels_last ? MakePoolKernel : MakePlanarPoolKernel)(pool.window, kind);
}

}  // namespace edgeinfer
