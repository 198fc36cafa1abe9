#pragma once

#include <bitset>

#include "ops/operator.h"

namespace edgeinfer {

// A list of integers that early opsets give as an attribute and later ones as an input.
class IntsArgument {
 public:
  IntsArgument(NodeView& node, std::string_view attribute, size_t input, int64_t input_since_opset);

  bool given() const { return given_; }
  // Empty if it is not given; nullopt if it is not known yet.
  std::optional<IntList> Get(const Operands& in) const;
  std::optional<Dims> Elements(const Operands& in) const;
  IntList Get(Inputs in) const;

 private:
  IntList attribute_;
  std::optional<size_t> input_;
  bool given_ = false;
};

using AxisSet = std::bitset<kMaxRank>;

// The data's axes that `op` means by `axes`. Fails on one that is out of range or repeated.
AxisSet ToAxisSet(const Operator& op, const IntList& axes, size_t rank);

// The same in their order; all axes, in the model's order, if `axes` is empty.
Shape ResolveAxes(const Operator& op, const IntList& axes, size_t rank);

}  // namespace edgeinfer
