// Gives dense layers their bias, and layers and sums the Relu or Clip that follows them. Gemm, BatchNormalization and
// sums of many inputs are first split into parts that can take such an epilogue.
#include <cmath>

#include "lowering/rewrites/notes.h"
#include "lowering/rewrites/rewrites.h"
#include "ops/math/matmul.h"
#include "ops/nn/normalization.h"

namespace edgeinfer {
namespace {

bool IsFloat32(const Value& value) { return value.type.dtype == DType::kFloat32; }

bool IsRowOf(const Tensor& bias, int64_t length) {
  return bias.rank() > 0 && bias.count() == length && bias.shape().back() == length;
}

Outcome FuseDenseBias(Rewrite& r) {
  const Tensor& weights = r.constant("weights");
  const Tensor& bias = r.constant("bias");
  if (!IsFloat32(r.value("weights")) || weights.rank() != 2 || !IsRowOf(bias, weights.dim(1)))
    return Decline("it does not add one row to a product with a float32 matrix");
  if (bias.rank() > r.value("x").type.rank().value_or(1) || !r.node("product").clamp.is_identity())
    return Decline("the bias adds axes, or follows a clamp");
  Value& linear = r.Add("edgeinfer.Linear", {&r.value("x"), &r.value("weights"), &r.value("bias")});
  linear.producer()->name = r.node("product").name;
  linear.producer()->clamp = r.root().clamp;
  return Replace(linear);
}

// The dense kernel takes the plain form. Any other is spelled out, so that each part has a fast kernel.
Outcome SplitUnusualGemm(Rewrite& r) {
  const Node& node = r.root();
  const auto& gemm = r.op<Gemm>(node);
  const Tensor* weights = node.constant_input(1);
  const Tensor* bias = node.constant_input(2);
  const bool plain_bias = node.input(2) == nullptr || (weights != nullptr && bias != nullptr && gemm.beta == 1 &&
                                                       IsRowOf(*bias, weights->dim(gemm.transpose_b ? 0 : 1)));
  if (!IsFloat32(*node.output()) || (weights != nullptr && plain_bias && gemm.alpha == 1 && !gemm.transpose_a))
    return NothingToDo();
  const auto factor = [&](size_t i, bool transposed) {
    return transposed ? &r.Add("Transpose", {node.input(i)}, {{"perm", std::vector<int64_t>{1, 0}}}) : node.input(i);
  };
  const auto scaled = [&](Value* x, float by) {
    return by == 1 ? x : &r.Add("Mul", {x, &r.AddScalar(DType::kFloat32, by)});
  };
  Value* y = scaled(&r.Add("MatMul", {factor(0, gemm.transpose_a), factor(1, gemm.transpose_b)}), gemm.alpha);
  return Replace(node.input(2) == nullptr || gemm.beta == 0 ? *y : r.Add("Add", {y, scaled(node.input(2), gemm.beta)}));
}

// Whether a layer lies within `steps` nodes before `value`, or after it.
bool IsNearLayer(const Value& value, bool after, int steps) {
  const auto is_near = [&](const Node* node) {
    if (node == nullptr) return false;
    if (node->Is("Conv") || node->Is("Gemm") || node->Is("MatMul") || node->Is("edgeinfer.Linear")) return true;
    const Value* next = after ? node->output() : node->input(0);
    return steps > 1 && next != nullptr && IsNearLayer(*next, after, steps - 1);
  };
  if (!after) return is_near(value.producer());
  return std::any_of(value.uses().begin(), value.uses().end(), [&](const Use& use) { return is_near(use.node); });
}

// One that no convolution has absorbed. A chain takes its two parts; by itself it is quicker whole.
Outcome SplitBatchNormalization(Rewrite& r) {
  const Node& node = r.root();
  const auto& norm = r.op<BatchNormalization>(node);
  Value& x = *node.input(0);
  if (norm.training || !norm.per_channel || !IsFloat32(x) || !x.type.shape)
    return Decline("it is not float32 inference per channel");
  constexpr int kNear = 3;
  if (!IsNearLayer(x, /*after=*/false, kNear) && !IsNearLayer(*node.output(), /*after=*/true, kNear))
    return Decline("no chain would take its parts");
  Shape shape(x.type.shape->size() - 1, 1);
  shape[0] = r.constant("scale").count();
  Tensor gain(DType::kFloat32, shape);
  Tensor shift(DType::kFloat32, shape);
  for (int64_t c = 0; c < shape[0]; ++c) {
    const double factor = r.constant("scale").Real(c) / std::sqrt(r.constant("variance").Real(c) + norm.epsilon);
    gain.SetReal(c, factor);
    shift.SetReal(c, r.constant("bias").Real(c) - r.constant("mean").Real(c) * factor);
  }
  return Replace(r.Add("Add", {&r.Add("Mul", {&x, &r.AddConstant(gain)}), &r.AddConstant(shift)}));
}

Outcome SplitVariadic(Rewrite& r) {
  const Node& node = r.root();
  if (node.input_count() <= 2 && !node.Is("Sum") && !node.Is("Mean")) return NothingToDo();
  if (!IsFloat32(*node.output())) return DeclineWithNote(r.root(), "", "its data is not float32");
  Value* y = node.input(0);
  for (size_t i = 1; i < node.input_count(); ++i)
    y = &r.Add(node.Is("Min") || node.Is("Max") ? node.op_type : "Add", {y, node.input(i)});
  return Replace(
      node.Is("Mean") ? r.Add("Div", {y, &r.AddScalar(DType::kFloat32, static_cast<double>(node.input_count()))}) : *y);
}

Outcome FuseClamp(Rewrite& r) {
  const Node& producer = r.node("y");
  const std::optional<Clamp> bounds = ClampOf(r.root());
  if (!bounds || !IsFloat32(r.value("y")) || (producer.Is("MatMul") && producer.constant_input(1) == nullptr))
    return Decline("no kernel applies this clamp to this product");
  const Clamp merged = producer.clamp.Then(*bounds);
  if (!(merged.min < merged.max)) return Decline("the clamps leave a single value");
  Node& fused = r.AddCopy(producer, producer.inputs());
  fused.clamp = merged;
  return Replace(*fused.output());
}

std::vector<Rule> EpiloguesRules() {
  const Pattern x = Any("x");
  return {
      {Op("MatMul", {x, Constant("weights")}).As("product") + Constant("bias"), FuseDenseBias},
      {Op("Gemm"), SplitUnusualGemm},
      {Op("BatchNormalization", {x, Constant("scale"), Constant("bias"), Constant("mean"), Constant("variance")}),
       SplitBatchNormalization},
      {Op("Sum|Mean|Min|Max"), SplitVariadic},
      {Op("Relu|Clip", {Op("Conv|ConvTranspose|Gemm|MatMul|edgeinfer.Linear|Add").As("y")}), FuseClamp},
  };
}

}  // namespace

const Pass kFuseEpilogues = {.name = "fuse-epilogues", .rules = EpiloguesRules};

}  // namespace edgeinfer
