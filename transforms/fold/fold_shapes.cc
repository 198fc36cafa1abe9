#include "transforms/passes.h"
#include "transforms/reshape_target.h"

namespace edgeinfer {
namespace {

Outcome FoldKnownSizes(Rewrite& r) {
  const Node& node = r.root();
  if (node.output_count() != 1 || !node.output()->elements || node.Is("Constant")) return NothingToDo();
  const Value& output = *node.output();
  const auto numbers = ToNumbers(*output.elements);
  const std::optional<Shape> shape = output.type.StaticShape();
  if (!numbers || !shape) return node.Is("Shape") ? Decline("a size is known only at run time") : NothingToDo();
  return Replace(r.AddConstant(Tensor::FromInts(*numbers).Reshaped(*shape).ConvertedTo(output.type.dtype)));
}

Outcome FoldReshapeTarget(Rewrite& r) {
  if (r.value("target").producer() == nullptr) return NothingToDo();
  return ReshapeToConstantTarget(r, r.value("x"));
}

std::vector<Rule> FoldShapesRules() {
  return {{Op("*"), FoldKnownSizes}, {Op("Reshape", {Any("x"), Any("target")}), FoldReshapeTarget}};
}

}  // namespace

const Pass kFoldShapes = {
    .name = "fold-shapes",
    .description = "Replaces shape arithmetic by what symbolic inference proves of it",
    .rules = FoldShapesRules,
};

}  // namespace edgeinfer
