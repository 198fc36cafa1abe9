#include "lowering/kernel_choice.h"

namespace edgeinfer {

KernelPtr ChooseKernel(const Node& node, const Operator& op) {
  if (node.input(0) == nullptr || node.output() == nullptr) return nullptr;
  for (const auto choose : {ChooseLayerKernel, ChooseElementwiseKernel, ChooseMovementKernel, ChooseReductionKernel}) {
    if (KernelPtr kernel = choose(node, op)) return kernel;
  }
  return nullptr;
}

}  // namespace edgeinfer
