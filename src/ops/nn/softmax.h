#pragma once

#include "ops/operator.h"

namespace edgeinfer {

struct Softmax : Operator {
  enum Kind { kSoftmax, kLogSoftmax, kHardmax };

  Softmax(NodeView& node, Kind variant);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;
  bool DependsOnAxisOrder() const override { return flattens; }

  // The lines that are normalized together.
  AxisSplit Lines(const Shape& shape) const;

  Kind kind;
  bool flattens;  // Before opset 13, every axis from `axis` on is one line.
  int64_t axis;
};

}  // namespace edgeinfer
