#pragma once

#include "ops/operator.h"

namespace edgeinfer {

inline constexpr DTypeSet kBytes = {DType::kInt8, DType::kUint8};

// Rounds `value` (ties to even), adds the zero point and saturates to `dtype`.
int64_t Quantize(double value, int64_t zero_point, DType dtype);

// What QuantizeLinear and DequantizeLinear share: one scale for the tensor, one per slice along `axis`, or one
// per block of `block_size` along it.
struct LinearQuantization : Operator {
  explicit LinearQuantization(NodeView& node);
  bool DependsOnAxisOrder() const override { return block_size != 0; }
  void Infer(const Operands& in, Results out) const override;

  int64_t axis;
  int64_t block_size;
  DType output_type;

 protected:
  // Calls visit(element, its entry in the scale and zero point).
  template <typename Visit>
  void ForEachElement(Inputs in, const Visit& visit) const;
};

struct QuantizeLinear : LinearQuantization {
  explicit QuantizeLinear(NodeView& node);
  DType OutputType(size_t output, const Operands& in) const override;
  void Run(Inputs in, Outputs out) const override;

  bool saturates;  // Integers always do.
};

struct DequantizeLinear : LinearQuantization {
  using LinearQuantization::LinearQuantization;
  DType OutputType(size_t output, const Operands& in) const override;
  void Run(Inputs in, Outputs out) const override;
};

}  // namespace edgeinfer
