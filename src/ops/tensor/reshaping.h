// Operators that change or report a shape and leave the elements alone.
#pragma once

#include "ops/axes.h"
#include "ops/operator.h"

namespace edgeinfer {

struct ViewOperator : Operator {
  bool IsView(Inputs /*in*/, Outputs /*out*/) const override { return true; }
  void Run(Inputs in, Outputs out) const override { out[0].CopyFrom(in[0]); }
};

struct Reshape : ViewOperator {
  explicit Reshape(NodeView& node) : allow_zero(node.Flag("allowzero")) {}
  void Infer(const Operands& in, Results out) const override;

  bool allow_zero;
};

struct Squeeze : ViewOperator {
  explicit Squeeze(NodeView& node) : axes(node, "axes", 1, 13) {}
  void Infer(const Operands& in, Results out) const override;

  IntsArgument axes;
};

struct Unsqueeze : ViewOperator {
  explicit Unsqueeze(NodeView& node);
  void Infer(const Operands& in, Results out) const override;

  IntsArgument axes;
};

struct ShapeOf : Operator {
  explicit ShapeOf(NodeView& node) : start(node.Int("start", 0)), end(node.Int("end", kMaxRank)) {}
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  // The part of `shape` that it reports.
  Dims Select(const Dims& shape) const;

  int64_t start;
  int64_t end;
};

}  // namespace edgeinfer
