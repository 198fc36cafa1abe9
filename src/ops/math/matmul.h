#pragma once

#include "ops/element_walk.h"
#include "ops/operator.h"

namespace edgeinfer {

// NumPy's matmul: batches broadcast, and a vector counts as one row on the left or one column on the right.
Dims MatMulShape(const Dims& a, const Dims& b);

// Calls visit(position in y, first position in a, first position in b) for each dot product. Each has a.back()
// terms, which lie side by side in `a` and a row apart in `b`.
template <typename Visit>
void ForEachDot(const Shape& a, const Shape& b, const Visit& visit) {
  const auto batch_of = [](const Shape& shape) {
    return Shape(std::span(shape).first(shape.size() - std::min<size_t>(2, shape.size())));
  };
  const Shape a_batch = batch_of(a);
  const Shape b_batch = batch_of(b);
  Shape batch(std::max(a_batch.size(), b_batch.size()), 1);
  for (const Shape& part : {a_batch, b_batch}) {
    for (size_t i = 0; i < part.size(); ++i) {
      if (part[i] != 1) batch[batch.size() - part.size() + i] = part[i];
    }
  }
  const int64_t rows = a.size() > 1 ? a[a.size() - 2] : 1;
  const int64_t depth = a.back();
  const int64_t columns = b.size() > 1 ? b.back() : 1;
  const BroadcastIndex in_a(a_batch, batch.size());
  const BroadcastIndex in_b(b_batch, batch.size());
  int64_t next = 0;
  ForEachIndex(batch, [&](const Shape& index, int64_t /*flat*/) {
    for (int64_t row = in_a(index) * rows, end = row + rows; row < end; ++row) {
      for (int64_t column = 0; column < columns; ++column)
        visit(next++, row * depth, in_b(index) * depth * columns + column);
    }
  });
}

// MatMul, and lowering's Linear, which adds a third input along the last axis.
struct MatMul : Operator {
  explicit MatMul(NodeView& /*node*/) {}
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;
};

struct Gemm : Operator {
  explicit Gemm(NodeView& node);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  float alpha;
  float beta;
  bool transpose_a;
  bool transpose_b;
  bool takes_any_rank;  // For A. Such a node becomes a MatMul at load, so rewrites and fast kernels see only matrices.
};

}  // namespace edgeinfer
