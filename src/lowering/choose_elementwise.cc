#include <utility>

#include "kernels/elementwise.h"
#include "kernels/xnnpack/adapters.h"
#include "lowering/kernel_choice.h"
#include "ops/binary.h"
#include "ops/unary.h"
#include "transforms/rewrite.h"

namespace edgeinfer {
namespace {

KernelPtr ChooseUnary(const Node& node, const Unary& op) {
  using enum UnaryLoop;
  constexpr std::pair<std::string_view, UnaryLoop> kLoops[] = {{"Abs", kAbs},
                                                               {"Cos", kCos},
                                                               {"Elu", kElu},
                                                               {"Erf", kErf},
                                                               {"Exp", kExp},
                                                               {"HardSigmoid", kHardSigmoid},
                                                               {"HardSwish", kHardSwish},
                                                               {"LeakyRelu", kLeakyRelu},
                                                               {"Log", kLog},
                                                               {"Mish", kMish},
                                                               {"Neg", kNeg},
                                                               {"Reciprocal", kReciprocal},
                                                               {"Sigmoid", kSigmoid},
                                                               {"Sin", kSin},
                                                               {"Softplus", kSoftplus},
                                                               {"Sqrt", kSqrt},
                                                               {"Swish", kSwish},
                                                               {"Tanh", kTanh}};
  if (node.Is("Gelu")) return MakeUnaryKernel(op.as<Gelu>().approximate ? kTanhGelu : kGelu);
  for (const auto& [type, loop] : kLoops) {
    if (node.Is(type)) return MakeUnaryKernel(loop, op.alpha, op.beta);
  }
  return nullptr;
}

KernelPtr ChoosePower(const Node& node) {
  const Tensor* exponent = node.constant_input(1);
  if (exponent == nullptr || exponent->count() != 1) return nullptr;
  constexpr std::pair<double, UnaryLoop> kLoops[] = {
      {2, UnaryLoop::kSquare}, {3, UnaryLoop::kCube}, {0.5, UnaryLoop::kSqrt}, {-1, UnaryLoop::kReciprocal}};
  for (const auto& [power, loop] : kLoops) {
    if (exponent->Real(0) == power) return MakeUnaryKernel(loop);
  }
  return nullptr;
}

KernelPtr ChooseBinary(const Node& node, const Binary& op, DType dtype) {
  if (node.input_count() != 2 || op.legacy_axis) return nullptr;
  if (op.kind == Binary::kPow) return dtype == DType::kFloat32 ? ChoosePower(node) : nullptr;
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
  const DType dtype = node.input(0)->type.dtype;
  if (const auto* binary = dynamic_cast<const Binary*>(&op)) return ChooseBinary(node, *binary, dtype);
  if (node.Is("Where")) return MakeWhereKernel(node.output()->type.dtype);
  if (node.Is("Cast")) return ChooseCast(dtype, node.output()->type.dtype);
  if (dtype != DType::kFloat32) return nullptr;
  if (const std::optional<Clamp> bounds = ClampOf(node))
    return MakeUnaryKernel(UnaryLoop::kClamp, bounds->min, bounds->max);
  const auto* unary = dynamic_cast<const Unary*>(&op);
  return unary != nullptr ? ChooseUnary(node, *unary) : nullptr;
}

}  // namespace edgeinfer
