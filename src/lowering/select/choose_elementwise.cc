// Operators whose every output element comes from the same position of their inputs.
#include <utility>

#include "kernels/nodes/elementwise.h"
#include "kernels/xnnpack/xnn_kernels.h"
#include "lowering/select/choosers.h"
#include "lowering/select/layers.h"
#include "ops/math/binary.h"
#include "ops/math/unary.h"

namespace edgeinfer {

KernelChoice ChooseUnary(const Node& node, const Operator& op) {
  const OrRefusal<Activation> activation = ActivationOf(node, op);
  if (!activation) return activation.refusal();
  return MakeUnaryKernel(*activation);
}

KernelChoice ChooseMap(const Node& node, const Operator& op) {
  using enum MapLoop;
  const DType dtype = node.input(0)->type.dtype;
  if (node.Is("IsInf")) {
    const bool negative = op.as<Unary>().alpha != 0;
    const bool positive = op.as<Unary>().beta != 0;
    if (!negative && !positive) return Refusal{"it detects nothing"};
    return MakeMapKernel(!negative ? kIsPositiveInf : !positive ? kIsNegativeInf : kIsInf, dtype);
  }
  constexpr std::pair<const char*, MapLoop> kLoops[] = {{"Abs", kAbs}, {"IsNaN", kIsNan}, {"Neg", kNeg}, {"Not", kNot}};
  for (const auto& [name, loop] : kLoops) {
    if (node.Is(name)) return MakeMapKernel(loop, dtype);
  }
  return MakeMapKernel(kSign, dtype);
}

KernelChoice ChooseClip(const Node& node, const Operator& /*op*/) {
  if (node.opset < 11) return Refusal{"its bounds are attributes"};
  return MakeClipKernel(node.input(0)->type.dtype);
}

KernelChoice ChooseBinary(const Node& node, const Operator& op) {
  const auto& binary = op.as<Binary>();
  if (node.input_count() != 2) return Refusal{"it does not have two inputs"};
  if (node.input(0)->type.dtype == DType::kUndefined) return Refusal{"its element type is not known at load"};
  if (node.input(0)->type.dtype != node.input(1)->type.dtype) return Refusal{"its inputs differ in type"};
  if (binary.legacy_axis) return kLegacyBroadcast;
  using enum BinaryLoop;
  constexpr std::pair<Binary::Kind, BinaryLoop> kLoops[] = {{Binary::kAdd, kAdd},
                                                            {Binary::kSub, kSub},
                                                            {Binary::kMul, kMul},
                                                            {Binary::kDiv, kDiv},
                                                            {Binary::kMin, kMin},
                                                            {Binary::kMax, kMax},
                                                            {Binary::kPRelu, kPRelu},
                                                            {Binary::kEqual, kEqual},
                                                            {Binary::kLess, kLess},
                                                            {Binary::kLessOrEqual, kLessOrEqual},
                                                            {Binary::kGreater, kGreater},
                                                            {Binary::kGreaterOrEqual, kGreaterOrEqual},
                                                            {Binary::kAnd, kAnd},
                                                            {Binary::kOr, kOr},
                                                            {Binary::kXor, kXor},
                                                            {Binary::kPow, kPow},
                                                            {Binary::kFmod, kFmod},
                                                            {Binary::kShiftLeft, kShiftLeft},
                                                            {Binary::kShiftRight, kShiftRight}};
  for (const auto& [kind, loop] : kLoops) {
    if (binary.kind == kind) return MakeBinaryKernel(loop, node.input(0)->type.dtype, node.clamp);
  }
  return Refusal{"there is no loop for its operation"};
}

KernelChoice ChooseWhere(const Node& node, const Operator& /*op*/) {
  return MakeWhereKernel(node.output()->type.dtype);
}

KernelChoice ChooseCast(const Node& node, const Operator& /*op*/) {
  const DType from = node.input(0)->type.dtype;
  const DType to = node.output()->type.dtype;
  if (from == DType::kFloat16 && to == DType::kFloat32) return MakeXnnHalfCast(/*to_half=*/false);
  if (from == DType::kFloat32 && to == DType::kFloat16) return MakeXnnHalfCast(/*to_half=*/true);
  return MakeCastKernel(from, to);
}

}  // namespace edgeinfer
