// Spells out operators that have only a reference kernel, in operators that have fast ones.
#include "lowering/rewrites/rewrites.h"
#include "lowering/rewrites/spelling.h"

namespace edgeinfer {
namespace {

Outcome SpellOutNorm(Rewrite& r) {
  const Node& node = r.root();
  if (!MakesFloat32(node)) return KeepWhole(r, "its data is not float32");
  Value* x = node.input(0);
  Value* terms = node.Is("ReduceL1") ? &r.Add("Abs", {x}) : &r.Add("Mul", {x, x});
  Node& sum = r.AddCopy(node, node.inputs());
  sum.op_type = "ReduceSum";
  sum.opset = node.opset >= 18 ? node.opset : 11;  // ReduceSum's axes became an input earlier than the others'.
  sum.SetInput(0, terms);
  return Replace(node.Is("ReduceL2") ? r.Add("Sqrt", {sum.output()}) : *sum.output());
}

Outcome SpellOutLpNormalization(Rewrite& r) {
  NodeView node(r.root());
  if (!MakesFloat32(r.root())) return KeepWhole(r, "its data is not float32");
  if (node.Int("p", 2) != 2) return KeepWhole(r, "its p is not 2");
  Value* x = r.root().input(0);
  Value* norm = &r.Add("Sqrt", {AddWithAxes(r, "ReduceSum", &r.Add("Mul", {x, x}), {node.Int("axis", -1)})});
  // All zeros stay zeros.
  return Replace(r.Add("Div", {x, &r.Add("Max", {norm, &r.AddScalar(DType::kFloat32, 0x1p-126)})}));
}

Outcome SpellOutGated(Rewrite& r) {
  const Node& node = r.root();
  if (!MakesFloat32(node)) return KeepWhole(r, "its data is not float32");
  return Replace(
      r.Add("Mul", {&r.Add(node.Is("SwiGLU") ? "Swish" : "Gelu", {node.input(0)}, node.attributes), node.input(1)}));
}

std::vector<Rule> CompositesRules() {
  return {{Op("ReduceL1|ReduceL2|ReduceSumSquare"), SpellOutNorm},
          {Op("LpNormalization"), SpellOutLpNormalization},
          {Op("SwiGLU|GeGLU"), SpellOutGated},
          {Op("Einsum"), SpellOutEinsum}};
}

}  // namespace

const Pass kSpellOutComposites = {.name = "spell-out-composites", .rules = CompositesRules};

}  // namespace edgeinfer
