#pragma once

#include "ops/operator.h"

namespace edgeinfer {

struct Gather : Operator {
  explicit Gather(NodeView& node) : axis(node.Int("axis", 0)) {}
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  int64_t axis;
};

enum class ScatterReduction { kNone, kAdd, kMul, kMax, kMin, kMean };

struct ScatterND : Operator {
  explicit ScatterND(NodeView& node);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  ScatterReduction reduction;
};

}  // namespace edgeinfer
