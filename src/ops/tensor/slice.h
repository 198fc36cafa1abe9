#pragma once

#include "ops/axes.h"
#include "ops/tensor/movement.h"

namespace edgeinfer {

// A bound at least this large means "to the end" for an axis of any size that fits in memory.
inline constexpr int64_t kSliceToEnd = 0x7fffffff;

struct Slice : StridedOperator {
  explicit Slice(NodeView& node);
  void Infer(const Operands& in, Results out) const override;
  StridedView View(Inputs in, const Tensor& y, int64_t taken) const override;

  IntsArgument starts;
  IntsArgument ends;
  IntsArgument axes;
  IntsArgument steps;
};

}  // namespace edgeinfer
