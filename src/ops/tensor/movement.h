// Operators that rearrange elements without computing.
#pragma once

#include "ops/operator.h"

namespace edgeinfer {

// Each output is a copy of a strided view of the first input.
struct StridedOperator : Operator {
  // The view that output `y` copies. `taken` counts the elements of the outputs before it.
  virtual StridedView View(Inputs in, const Tensor& y, int64_t taken) const = 0;
  bool IsView(Inputs in, Outputs out) const override;
  void Run(Inputs in, Outputs out) const override;
};

struct Transpose : StridedOperator {
  explicit Transpose(NodeView& node);
  void Infer(const Operands& in, Results out) const override;
  StridedView View(Inputs in, const Tensor& y, int64_t taken) const override;

  // Output axis i is input axis Permutation()[i].
  Shape Permutation(size_t rank) const;

  Shape perm;  // Empty to reverse the axes.
};

struct Concat : Operator {
  explicit Concat(NodeView& node) : axis(node.Int("axis")) {}
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  int64_t axis;
};

}  // namespace edgeinfer
