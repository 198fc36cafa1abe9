#include "transforms/reshape_target.h"

#include <algorithm>

namespace edgeinfer {
namespace {

bool HasOpenSize(const Node& node) {
  if (!node.Is("Reshape")) return false;
  const Dims target = Operands(node)[1].Elements().value_or(Dims());
  return std::find(target.begin(), target.end(), Dim(-1)) != target.end();
}

}  // namespace

Outcome ReshapeToConstantTarget(Rewrite& r, Value& data) {
  const std::optional<Dims>& wanted = r.root().output()->type.shape;
  if (!wanted) return Decline("the result's rank is unknown");
  const Dims from = data.type.shape.value_or(Dims());
  Shape target;
  int open = 0;
  bool copies = false;
  bool empty = false;
  for (size_t axis = 0; axis < wanted->size(); ++axis) {
    const Dim& size = (*wanted)[axis];
    const bool copied = !size.is_number() && axis < from.size() && from[axis] == size;
    target.push_back(size.is_number() ? size.number() : copied ? 0 : -1);
    open += target.back() == -1 ? 1 : 0;
    copies = copies || copied;
    empty = empty || size == 0;
  }
  if (open > 1) return Decline("more than one size is known only at run time");
  // A -1 beside a size of 0 has no solution, so it may not appear where the model did not already risk that.
  if (open == 1 && copies && !HasOpenSize(r.root())) return Decline("a -1 would fail on empty tensors");
  if (empty && (copies || open > 0 || r.opset() < 14))
    return Decline("a constant shape cannot express the size 0 here");
  Value& reshaped = r.Add("Reshape", {&data, &r.AddInts(target)});
  if (empty) reshaped.producer()->SetAttribute("allowzero", int64_t{1});
  return Replace(reshaped);
}

}  // namespace edgeinfer
