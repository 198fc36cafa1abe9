#pragma once

#include "ops/operator.h"

namespace edgeinfer {

// One function applied to every element. `alpha` and `beta` are its attributes, where it has any.
struct Unary : Operator {
  using RealFunction = double (*)(double x, double alpha, double beta);
  using IntegerFunction = int64_t (*)(int64_t x, bool is_unsigned);

  // Without `on_integers`, integers go through `on_reals`.
  Unary(NodeView& /*node*/, RealFunction on_reals, IntegerFunction on_integers = nullptr)
      : real(on_reals), integer(on_integers) {}

  void Infer(const Operands& in, Results out) const override { out[0].shape = in[0].shape(); }
  void Run(Inputs in, Outputs out) const override;

  RealFunction real;
  IntegerFunction integer;
  float alpha = 0;
  float beta = 0;
};

struct Gelu : Unary {
  explicit Gelu(NodeView& node);
  bool approximate = false;
};

struct Clip : Operator {
  explicit Clip(NodeView& node);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  // The bounds that were attributes before opset 11.
  float min;
  float max;
};

}  // namespace edgeinfer
