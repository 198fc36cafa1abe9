// Gradients of the operators that move elements.
#include "ops/tensor/movement.h"

#include "ops/nn/resize.h"
#include "ops/node_view.h"
#include "ops/tensor/indexing.h"
#include "ops/tensor/pad.h"
#include "transforms/gradients/rule.h"

namespace edgeinfer::gradients {
namespace {

void GiveFromPositions(Backward& b, Term moved) {
  b.Give(0, Call("edgeinfer.ScatterAdd", {b.dy(), moved, ShapeOf(b.input(0))}));
}

Term PositionsIn(Term x) { return Call("edgeinfer.Positions", {ShapeOf(x)}); }

// For any operator that only copies its first input's elements: the same operator, applied to their positions, says
// where each of the output's gradients belongs.
void DifferentiateCopy(Backward& b) {
  Terms inputs = b.builder().InputsOf(b.node());
  inputs[0] = PositionsIn(inputs[0]);
  GiveFromPositions(b, b.builder().AddLike(b.node(), inputs)[0]);
}

void DifferentiateTopK(Backward& b) {
  const int64_t axis = NodeView(b.node()).Int("axis", -1);
  GiveFromPositions(b, Call("GatherElements", {PositionsIn(b.input(0)), b.output(1)}, {IntAttribute("axis", axis)}));
}

void DifferentiatePad(Backward& b) {
  Require(!b.Wants(2), "its constant has no gradient");
  const auto& pad = b.op<Pad>();
  const Term pads = b.input(1) ? b.input(1) : b.builder().List(NodeView(b.node()).Ints("pads"));
  if (pad.mode == PadMode::kConstant) return b.Give(0, Call("Pad", {b.dy(), -pads, {}, b.input(3)}));
  GiveFromPositions(
      b, Call("Pad", {PositionsIn(b.input(0)), pads, {}, b.input(3)}, {{"mode", NodeView(b.node()).String("mode")}}));
}

void DifferentiateTranspose(Backward& b) {
  const Shape perm = b.op<edgeinfer::Transpose>().Permutation(b.input(0).dims().size());
  Ints inverse(perm.size());
  for (size_t axis = 0; axis < perm.size(); ++axis)
    inverse[static_cast<size_t>(perm[axis])] = static_cast<int64_t>(axis);
  b.Give(0, Transpose(b.dy(), inverse));
}

void DifferentiateConcat(Backward& b) {
  const int64_t axis = b.output().Axis(b.op<edgeinfer::Concat>().axis);
  Terms sizes;
  for (size_t i = 0; i < b.node().input_count(); ++i) sizes.push_back(SizesOf(b.input(i), {axis}));
  const Terms parts = b.builder().Add("Split", {b.dy(), Concat(sizes, 0)}, {IntAttribute("axis", axis)}, sizes.size());
  for (size_t i = 0; i < parts.size(); ++i) b.Give(i, parts[i]);
}

Term ZerosLike(Term x) { return Call("Expand", {x.builder->Real(0), ShapeOf(x)}); }

void DifferentiateSplit(Backward& b) {
  Terms parts;
  for (size_t k = 0; k < b.node().output_count(); ++k) {
    Require(b.node().output(k) != nullptr, "an omitted output has no gradient");
    parts.push_back(b.dy(k) ? b.dy(k) : ZerosLike(b.output(k)));
  }
  b.Give(0, Concat(parts, NodeView(b.node()).Int("axis", 0)));
}

void DifferentiateGather(Backward& b) {
  b.Give(0, Call("edgeinfer.ScatterAdd", {b.dy(), b.input(1), ShapeOf(b.input(0))},
                 {IntAttribute("axis", b.op<Gather>().axis)}));
}

void DifferentiateScatter(Backward& b) {
  NodeView node(b.node());
  const std::string reduction = node.String("reduction", "none");
  Require(reduction == "none" || reduction == "add", "its reduction '{}' has no gradient", reduction);
  b.Give(2, b.node().Is("ScatterND")
                ? Call("GatherND", {b.dy(), b.input(1)})
                : Call("GatherElements", {b.dy(), b.input(1)}, {IntAttribute("axis", node.Int("axis", 0))}));
  b.Give(0,
         reduction == "add" ? b.dy() : b.builder().AddLike(b.node(), {b.dy(), b.input(1), ZerosLike(b.input(2))})[0]);
}

void DifferentiateResize(Backward& b) {
  const auto& op = b.op<Resize>();
  Require(op.coordinates != Resize::Coordinates::kCrop, "tf_crop_and_resize has no gradient");
  // The opset says which input holds the scales. Before 9 it is an attribute.
  const int64_t opset = op.scales_input == 1 ? std::min<int64_t>(b.node().opset, 10) : b.node().opset;
  b.Give(0,
         b.builder().Add("edgeinfer.ResizeGradient", {b.dy(), b.input(1), b.input(2), b.input(3), ShapeOf(b.input(0))},
                         b.node().attributes, 1, opset)[0]);
}

constexpr GradientRule kMovementRules[] = {
    {"CenterCropPad|Compress|DepthToSpace|GatherElements|GatherND|ReverseSequence|Slice|SpaceToDepth|Tile",
     DifferentiateCopy},
    {"Concat", DifferentiateConcat},
    {"Expand", [](Backward& b) { b.GiveSummed(0, b.dy()); }},
    {"Flatten|Reshape|Squeeze|Unsqueeze", [](Backward& b) { b.Give(0, Reshape(b.dy(), ShapeOf(b.input(0)))); }},
    {"Gather", DifferentiateGather},
    {"Identity", [](Backward& b) { b.Give(0, b.dy()); }},
    {"Pad", DifferentiatePad},
    {"Resize|Upsample", DifferentiateResize},
    {"Scatter|ScatterElements|ScatterND", DifferentiateScatter},
    {"Split", DifferentiateSplit},
    {"TopK", DifferentiateTopK},
    {"Transpose", DifferentiateTranspose},
    {"Trilu",
     [](Backward& b) {
       b.Give(0, b.builder().AddLike(b.node(), {b.dy(), b.input(1)})[0]);
     }},
};

}  // namespace

std::span<const GradientRule> MovementRules() { return kMovementRules; }

}  // namespace edgeinfer::gradients
