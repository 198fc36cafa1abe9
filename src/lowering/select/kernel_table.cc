#include "lowering/select/kernel_table.h"

#include <cmath>

#include "kernels/nodes/recurrent.h"
#include "ops/nn/recurrent.h"

namespace edgeinfer {
namespace {

KernelPtr ChooseRecurrent(const Node& node, const Recurrent& op) {
  const Tensor* weights = node.constant_input(Recurrent::kWeights);
  const Tensor* recurrence = node.constant_input(Recurrent::kRecurrence);
  const Tensor* bias = node.constant_input(Recurrent::kBias);
  if (weights == nullptr || recurrence == nullptr || (bias == nullptr && node.input(Recurrent::kBias) != nullptr))
    return nullptr;
  const bool plain = op.has_default_activations && std::isinf(op.clip) && !op.couples_input_and_forget &&
                     !op.batch_first && node.input(Recurrent::kPeepholes) == nullptr;
  if (!plain || weights->dtype() != DType::kFloat32) return nullptr;
  const auto kind = op.kind == Recurrent::kLstm  ? RecurrentLayer::kLstm
                    : op.kind == Recurrent::kGru ? RecurrentLayer::kGru
                                                 : RecurrentLayer::kRnn;
  return MakeRecurrentKernel(
      {kind, op.reverse, op.linear_before_reset, *weights, *recurrence, bias != nullptr ? *bias : Tensor()});
}

}  // namespace

KernelPtr ChooseKernel(const Node& node, const Operator& op) {
  if (const auto* recurrent = dynamic_cast<const Recurrent*>(&op)) return ChooseRecurrent(node, *recurrent);
  if (node.input(0) == nullptr || node.output() == nullptr) return nullptr;
  for (const auto choose : {ChooseLayerKernel, ChooseElementwiseKernel, ChooseMovementKernel, ChooseReductionKernel,
                            ChooseQuantizedKernel}) {
    if (KernelPtr kernel = choose(node, op)) return kernel;
  }
  return nullptr;
}

}  // namespace edgeinfer
