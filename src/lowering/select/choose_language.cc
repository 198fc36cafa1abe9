// The operators of ops/language: compact weights, tables, attention and its cache.
#include <algorithm>

#include "base/opaque.h"
#include "kernels/language/language_kernels.h"
#include "lowering/select/choosers.h"
#include "lowering/select/layers.h"
#include "ops/language/attend.h"
#include "ops/language/compact_weights.h"

namespace edgeinfer {
namespace {

// An attribute, which operators ignore by its name.
constexpr std::string_view kPackedMatrix = "__packed";

CompactArithmetic ArithmeticOf(const Node& node) {
  if (node.input(CompactMatMul::kFactor) != nullptr) return CompactArithmetic::kExactInt8;
  return NodeView(node).Flag("may_round_data") ? CompactArithmetic::kInt8Blocks : CompactArithmetic::kFloat;
}

bool PacksAlike(const Node& a, const Node& b) {
  const auto same_input = [&](size_t i) {
    const Tensor* mine = a.constant_input(i);
    const Tensor* theirs = b.constant_input(i);
    return a.input(i) == b.input(i) || (mine != nullptr && theirs != nullptr && *mine == *theirs);
  };
  return QualifiedType(a) == QualifiedType(b) && NodeView(a).Ints("format") == NodeView(b).Ints("format") &&
         ArithmeticOf(a) == ArithmeticOf(b) && a.input(CompactMatMul::kCodes) == b.input(CompactMatMul::kCodes) &&
         same_input(CompactMatMul::kScales) && same_input(CompactMatMul::kZeros);
}

bool AreFloat32(const Node& node, std::initializer_list<size_t> inputs) {
  return node.output()->type.dtype == DType::kFloat32 && std::ranges::all_of(inputs, [&](size_t i) {
           return node.input(i) == nullptr || node.input(i)->type.dtype == DType::kFloat32;
         });
}

}  // namespace

KernelChoice ChooseCompactMatMul(const Node& node, const Operator& op) {
  const MatrixFormat& format = op.as<CompactMatMul>().format;
  if (!AreFloat32(node, {CompactMatMul::kBias, CompactMatMul::kFactor})) return kNotFloat32;
  for (const size_t i : {CompactMatMul::kCodes, CompactMatMul::kScales, CompactMatMul::kZeros}) {
    if (node.input(i) != nullptr && node.constant_input(i) == nullptr) return kComputedWeights;
  }
  if (const std::optional<Refusal> refusal = CheckCompactFormat(format)) return *refusal;
  if (const auto* packed = std::get_if<Tensor>(node.FindAttribute(kPackedMatrix)))
    return MakeCompactMatMulKernel(FromOpaque<CompactMatrix>(*packed));

  op.as<CompactMatMul>().CheckWeights(Operands(node));  // Infer() has not, if the data's rank is unknown.
  const Value& codes = *node.input(CompactMatMul::kCodes);
  const StoredMatrix stored = {format, codes.constant()->data<uint8_t>(), node.constant_input(CompactMatMul::kScales),
                               node.constant_input(CompactMatMul::kZeros)};
  const auto matrix = std::make_shared<const CompactMatrix>(stored, ArithmeticOf(node));
  // Later products with the same weights, as both branches of a merged export have, take this copy.
  for (const Use& use : codes.uses()) {
    if (use.node != &node && PacksAlike(node, *use.node)) use.node->SetAttribute(kPackedMatrix, ToOpaque(matrix));
  }
  return MakeCompactMatMulKernel(matrix);
}

KernelChoice ChooseDequantizeRows(const Node& node, const Operator& op) {
  if (!AreFloat32(node, {})) return kNotFloat32;
  return MakeDequantizeRowsKernel(op.as<DequantizeRows>().format);
}

KernelChoice ChooseReadRows(const Node& /*node*/, const Operator& op) {
  return MakeReadRowsKernel(op.as<ReadRows>().table);
}

KernelChoice ChooseAttend(const Node& node, const Operator& op) {
  using enum AttentionForm::Input;
  if (!AreFloat32(node, {kKeys, kValues, kMask, kSinks})) return kNotFloat32;
  return MakeAttendKernel(op.as<Attend>().form);
}

KernelChoice ChooseCacheWrite(const Node& node, const Operator& /*op*/) {
  if (!AreFloat32(node, {CacheWrite::kFresh})) return kNotFloat32;
  return MakeCacheWriteKernel();
}

KernelChoice ChooseRotate(const Node& node, const Operator& op) {
  if (!AreFloat32(node, {})) return kNotFloat32;
  return MakeRotateKernel(op.as<Rotate>().interleaved, op.as<Rotate>().angle_per_element);
}

}  // namespace edgeinfer
