// The functions of the kernel table's rows for single nodes. Each is asked only about the operators of its row.
#pragma once

#include "graph/graph.h"
#include "kernels/kernel.h"
#include "ops/operator.h"

namespace edgeinfer {

// choose_layer.cc
KernelChoice ChooseDepthwise(const Node& node, const Operator& op);
KernelChoice ChooseTransposedConv(const Node& node, const Operator& op);
KernelChoice ChooseVolumeConv(const Node& node, const Operator& op);
KernelChoice ChooseDeformConv(const Node& node, const Operator& op);
KernelChoice ChooseXnnConv(const Node& node, const Operator& op);
KernelChoice ChooseXnnDense(const Node& node, const Operator& op);
KernelChoice ChooseXnnMatMul(const Node& node, const Operator& op);
KernelChoice ChooseRecurrent(const Node& node, const Operator& op);
KernelChoice ChoosePool(const Node& node, const Operator& op);

// choose_elementwise.cc
KernelChoice ChooseUnary(const Node& node, const Operator& op);
KernelChoice ChooseMap(const Node& node, const Operator& op);
KernelChoice ChooseClip(const Node& node, const Operator& op);
KernelChoice ChooseBinary(const Node& node, const Operator& op);
KernelChoice ChooseWhere(const Node& node, const Operator& op);
KernelChoice ChooseCast(const Node& node, const Operator& op);

// choose_reduction.cc
KernelChoice ChooseReduce(const Node& node, const Operator& op);
KernelChoice ChooseArgExtreme(const Node& node, const Operator& op);
KernelChoice ChooseRunningSum(const Node& node, const Operator& op);
KernelChoice ChooseSoftmax(const Node& node, const Operator& op);
KernelChoice ChooseLayerNorm(const Node& node, const Operator& op);
KernelChoice ChooseBatchNorm(const Node& node, const Operator& op);
KernelChoice ChooseGroupNorm(const Node& node, const Operator& op);

// choose_language.cc
KernelChoice ChooseCompactMatMul(const Node& node, const Operator& op);
KernelChoice ChooseDequantizeRows(const Node& node, const Operator& op);
KernelChoice ChooseReadRows(const Node& node, const Operator& op);
KernelChoice ChooseAttend(const Node& node, const Operator& op);
KernelChoice ChooseCacheWrite(const Node& node, const Operator& op);
KernelChoice ChooseRotate(const Node& node, const Operator& op);

// choose_movement.cc
KernelChoice ChooseTranspose(const Node& node, const Operator& op);
KernelChoice ChooseStridedCopy(const Node& node, const Operator& op);
KernelChoice ChooseConcat(const Node& node, const Operator& op);
KernelChoice ChooseGather(const Node& node, const Operator& op);
KernelChoice ChooseScatter(const Node& node, const Operator& op);
KernelChoice ChoosePad(const Node& node, const Operator& op);
KernelChoice ChooseGridSample(const Node& node, const Operator& op);
KernelChoice ChooseRoiAlign(const Node& node, const Operator& op);
KernelChoice ChooseResize(const Node& node, const Operator& op);

// choose_quantized.cc
KernelChoice ChooseQuantize(const Node& node, const Operator& op);
KernelChoice ChooseDequantize(const Node& node, const Operator& op);
KernelChoice ChooseDynamicQuantize(const Node& node, const Operator& op);
KernelChoice ChooseInt8MatMul(const Node& node, const Operator& op);
KernelChoice ChooseScaledInt8MatMul(const Node& node, const Operator& op);
KernelChoice ChooseInt16MatMul(const Node& node, const Operator& op);
KernelChoice ChooseInt8Conv(const Node& node, const Operator& op);
KernelChoice ChooseInt16Conv(const Node& node, const Operator& op);
KernelChoice ChooseInt8Arithmetic(const Node& node, const Operator& op);
KernelChoice ChooseInt8AveragePool(const Node& node, const Operator& op);
KernelChoice ChooseFlipSign(const Node& node, const Operator& op);
KernelChoice ChooseLookup(const Node& node, const Operator& op);

}  // namespace edgeinfer
