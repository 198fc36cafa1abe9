#pragma once

#include "ops/nn/windowed.h"

namespace edgeinfer {

struct Pool : Operator {
  enum Kind { kMax, kAverage, kLp };

  Pool(NodeView& node, Kind pooling);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  Kind kind;
  Window window;
  bool count_padding = false;
  bool column_major_indices = false;
  double power = 2;

 private:
  void RunMax(const Tensor& x, Outputs out) const;
};

}  // namespace edgeinfer
