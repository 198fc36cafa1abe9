#pragma once

#include "ops/axes.h"

namespace edgeinfer {

// The Reduce operators, and the global pools, which reduce the spatial axes.
struct Reduce : Operator {
  enum Kind { kSum, kMean, kMax, kMin, kProd, kL1, kLp, kSumSquare, kLogSum, kLogSumExp };

  Reduce(NodeView& node, Kind reduction, bool global_pool = false);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  AxisSet Reduced(const IntList& listed, size_t rank) const;

  Kind kind;
  bool spatial;
  IntsArgument axes;
  bool keep_dims = true;
  bool none_if_no_axes = false;
  double power = 2;
};

// ArgMax and ArgMin.
struct ArgExtreme : Operator {
  ArgExtreme(NodeView& node, bool find_largest);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  bool largest;
  int64_t axis;
  bool keep_dims;
  bool last;
};

// CumSum and CumProd.
struct Cumulative : Operator {
  Cumulative(NodeView& node, bool multiply);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  bool product;
  bool exclusive;
  bool reverse;
};

}  // namespace edgeinfer
