// Spells out operators that have only a reference kernel, in operators that have fast ones.
#include <limits>

#include "lowering/rewrites/rewrites.h"
#include "lowering/rewrites/spelling.h"
#include "ops/nn/resize.h"
#include "ops/quantized/quantization.h"

namespace edgeinfer {
namespace {

// Another reduction of `x`, over the root's axes.
Node& AddLikeRoot(Rewrite& r, const char* type, Value* x) {
  Node& twin = r.AddCopy(r.root(), r.root().inputs());
  twin.op_type = type;
  if (twin.opset < 18) twin.opset = 11;  // ReduceSum's axes became an input earlier than the others'.
  twin.SetInput(0, x);
  return twin;
}

Outcome SpellOutNorm(Rewrite& r) {
  const Node& node = r.root();
  if (!MakesFloat32(node)) return KeepWhole(r, "its data is not float32");
  Value* x = node.input(0);
  if (node.Is("ReduceLogSum")) return Replace(r.Add("Log", {AddLikeRoot(r, "ReduceSum", x).output()}));
  Value* terms = node.Is("ReduceL1") ? &r.Add("Abs", {x}) : &r.Add("Mul", {x, x});
  Value* sum = AddLikeRoot(r, "ReduceSum", terms).output();
  return Replace(node.Is("ReduceL2") ? r.Add("Sqrt", {sum}) : *sum);
}

Outcome SpellOutLogSumExp(Rewrite& r) {
  if (!MakesFloat32(r.root())) return KeepWhole(r, "its data is not float32");
  Value* x = r.root().input(0);
  Node& top = AddLikeRoot(r, "ReduceMax", x);
  top.SetAttribute("keepdims", int64_t{1});
  // Finite, since infinities have no difference.
  constexpr float kLargest = std::numeric_limits<float>::max();
  Value* shift = &r.AddClip(*top.output(), {-kLargest, kLargest}, DType::kFloat32);
  Value* sum = AddLikeRoot(r, "ReduceSum", &r.Add("Exp", {&r.Add("Sub", {x, shift})})).output();
  return Replace(r.Add("Add", {&r.Add("Log", {sum}), AddLikeRoot(r, "ReduceSum", shift).output()}));
}

Outcome SpellOutLpNormalization(Rewrite& r) {
  NodeView node(r.root());
  if (!MakesFloat32(r.root())) return KeepWhole(r, "its data is not float32");
  const int64_t power = node.Int("p", 2);
  if (power > 2) return KeepWhole(r, "its p is not 1 or 2");
  Value* x = r.root().input(0);
  Value* norm =
      AddWithAxes(r, "ReduceSum", power == 1 ? &r.Add("Abs", {x}) : &r.Add("Mul", {x, x}), {node.Int("axis", -1)});
  if (power == 2) norm = &r.Add("Sqrt", {norm});
  // All zeros stay zeros.
  return Replace(r.Add("Div", {x, &r.Add("Max", {norm, &r.AddScalar(DType::kFloat32, 0x1p-126)})}));
}

Outcome SpellOutMeanVariance(Rewrite& r) {
  NodeView node(r.root());
  const Ints axes = node.Has("axes") ? node.Ints("axes") : Ints{0, 2, 3};
  if (!MakesFloat32(r.root())) return KeepWhole(r, "its data is not float32");
  if (node.opset() < 9 || axes.empty()) return KeepWhole(r, "it does not list its axes");
  Value* x = r.root().input(0);
  Value* centered = &r.Add("Sub", {x, AddWithAxes(r, "ReduceMean", x, axes)});
  Value* deviation = &r.Add("Sqrt", {AddWithAxes(r, "ReduceMean", &r.Add("Mul", {centered, centered}), axes)});
  Value* epsilon = &r.AddScalar(DType::kFloat32, node.Float("epsilon", 1e-9F));
  return Replace(r.Add("Div", {centered, &r.Add("Add", {deviation, epsilon})}));
}

Outcome InterpolateBytesAsFloats(Rewrite& r) {
  const Node& node = r.root();
  const DType dtype = node.output()->type.dtype;
  const auto& resize = r.op<Resize>(node);
  if (!kBytes.contains(dtype) || resize.mode == Resize::Mode::kNearest ||
      resize.coordinates == Resize::Coordinates::kCrop)
    return NothingToDo();
  const auto cast = [&](Value* x, DType to) { return &r.Add("Cast", {x}, {{"to", int64_t{static_cast<int>(to)}}}); };
  std::vector<Value*> inputs = node.inputs();
  inputs[0] = cast(inputs[0], DType::kFloat32);
  Value& rounded = r.Add("Round", {r.AddCopy(node, inputs).output()});
  rounded.producer()->opset = kNewestOpset;
  return Replace(
      *cast(&r.AddClip(rounded, dtype == DType::kInt8 ? Clamp{-128, 127} : Clamp{0, 255}, DType::kFloat32), dtype));
}

Outcome SpellOutGated(Rewrite& r) {
  const Node& node = r.root();
  if (!MakesFloat32(node)) return KeepWhole(r, "its data is not float32");
  return Replace(
      r.Add("Mul", {&r.Add(node.Is("SwiGLU") ? "Swish" : "Gelu", {node.input(0)}, node.attributes), node.input(1)}));
}

std::vector<Rule> CompositesRules() {
  return {{Op("ReduceL1|ReduceL2|ReduceLogSum|ReduceSumSquare"), SpellOutNorm},
          {Op("ReduceLogSumExp"), SpellOutLogSumExp},
          {Op("MeanVarianceNormalization"), SpellOutMeanVariance},
          {Op("LpNormalization"), SpellOutLpNormalization},
          {Op("Resize|Upsample"), InterpolateBytesAsFloats},
          {Op("SwiGLU|GeGLU"), SpellOutGated},
          {Op("Einsum"), SpellOutEinsum}};
}

}  // namespace

const Pass kSpellOutComposites = {.name = "spell-out-composites", .rules = CompositesRules};

}  // namespace edgeinfer
