#include "ops/axes.h"

namespace edgeinfer {

IntsArgument::IntsArgument(NodeView& node, std::string_view attribute, size_t input, int64_t input_since_opset) {
  if (node.opset() >= input_since_opset) {
    given_ = node.has_input(input);
    if (given_) input_ = input;
    return;
  }
  Require(!node.has_input(input), "before opset {} '{}' is an attribute, not an input", input_since_opset, attribute);
  given_ = node.Has(attribute);
  attribute_ = IntList(node.Ints(attribute));
}

std::optional<IntList> IntsArgument::Get(const Operands& in) const { return input_ ? in[*input_].Ints() : attribute_; }

std::optional<Dims> IntsArgument::Elements(const Operands& in) const {
  return input_ ? in[*input_].Elements() : ToDims(attribute_);
}

IntList IntsArgument::Get(Inputs in) const { return input_ ? in[*input_].Ints() : attribute_; }

AxisSet ToAxisSet(const Operator& op, const IntList& axes, size_t rank) {
  Require(rank <= kMaxRank, "rank {} is above the limit of {}", rank, kMaxRank);
  AxisSet set;
  for (const int64_t axis : axes) {
    const size_t index = op.Axis(axis, rank);
    Require(!set[index], "axes {} name one axis twice", axes);
    set[index] = true;
  }
  return set;
}

Shape ResolveAxes(const Operator& op, const IntList& axes, size_t rank) {
  ToAxisSet(op, axes, rank);
  Shape resolved;
  for (size_t i = 0; i < (axes.empty() ? rank : axes.size()); ++i) {
    resolved.push_back(static_cast<int64_t>(op.Axis(axes.empty() ? static_cast<int64_t>(i) : axes[i], rank)));
  }
  return resolved;
}

}  // namespace edgeinfer
