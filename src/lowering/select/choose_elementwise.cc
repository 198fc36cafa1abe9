#include <utility>

#include "kernels/nodes/elementwise.h"
#include "kernels/xnnpack/xnn_kernels.h"
#include "lowering/select/kernel_table.h"
#include "lowering/select/layers.h"
#include "ops/math/binary.h"

namespace edgeinfer {
namespace {

KernelPtr ChooseBinary(const Node& node, const Binary& op, DType dtype) {
  if (node.input_count() != 2 || op.legacy_axis || dtype == DType::kUndefined) return nullptr;
  using enum BinaryLoop;
  constexpr std::pair<Binary::Kind, BinaryLoop> kLoops[] = {
      {Binary::kAdd, kAdd},         {Binary::kSub, kSub},
      {Binary::kMul, kMul},         {Binary::kDiv, kDiv},
      {Binary::kMin, kMin},         {Binary::kMax, kMax},
      {Binary::kPRelu, kPRelu},     {Binary::kEqual, kEqual},
      {Binary::kLess, kLess},       {Binary::kLessOrEqual, kLessOrEqual},
      {Binary::kGreater, kGreater}, {Binary::kGreaterOrEqual, kGreaterOrEqual},
      {Binary::kAnd, kAnd},         {Binary::kOr, kOr}};
  for (const auto& [kind, loop] : kLoops) {
    if (op.kind == kind) return MakeBinaryKernel(loop, dtype, node.clamp);
  }
  return nullptr;
}

KernelPtr ChooseCast(DType from, DType to) {
  if (from == DType::kFloat16 && to == DType::kFloat32) return MakeXnnHalfCast(/*to_half=*/false);
  if (from == DType::kFloat32 && to == DType::kFloat16) return MakeXnnHalfCast(/*to_half=*/true);
  return MakeCastKernel(from, to);
}

}  // namespace

KernelPtr ChooseElementwiseKernel(const Node& node, const Operator& op) {
  if (const std::optional<Activation> activation = ActivationOf(node, op)) return MakeUnaryKernel(*activation);
  const DType dtype = node.input(0)->type.dtype;
  if (const auto* binary = dynamic_cast<const Binary*>(&op)) return ChooseBinary(node, *binary, dtype);
  if (node.Is("Where")) return MakeWhereKernel(node.output()->type.dtype);
  return node.Is("Cast") ? ChooseCast(dtype, node.output()->type.dtype) : nullptr;
}

}  // namespace edgeinfer
