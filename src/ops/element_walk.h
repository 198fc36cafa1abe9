// Loops that reference kernels share.
#pragma once

#include "base/checked.h"
#include "base/tensor.h"

namespace edgeinfer {

// Calls visit(index, flat position) for each element of `shape`, in row-major order.
template <typename Visit>
void ForEachIndex(const Shape& shape, const Visit& visit) {
  const int64_t count = ElementCount(shape);
  Shape index(shape.size(), 0);
  for (int64_t flat = 0; flat < count; ++flat, NextIndex(index, shape)) visit(index, flat);
}

// Calls visit(position) for each element of `view`.
template <typename Visit>
void ForEachIn(const StridedView& view, const Visit& visit) {
  IntList index(view.sizes.size(), 0);
  for (int64_t left = ElementCount(view.sizes); left > 0; --left, NextIndex(index, view.sizes)) {
    visit(view.offset + OffsetOf(index, view.strides));
  }
}

// Where an index into a broadcast result falls in one operand.
class BroadcastIndex {
 public:
  BroadcastIndex(const Shape& operand, size_t rank) : strides_(BroadcastStrides(operand, rank)) {}
  int64_t operator()(const Shape& index) const { return OffsetOf(index, strides_); }

 private:
  Shape strides_;
};

// Calls visit(first position, step) for each line of `split.extent` elements along the split axes.
template <typename Visit>
void ForEachLine(const AxisSplit& split, const Visit& visit) {
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    for (int64_t inner = 0; inner < split.inner; ++inner)
      visit(outer * split.extent * split.inner + inner, split.inner);
  }
}

// Reads any arithmetic tensor as doubles, with the common type inline: inner products would crawl through Real().
class Reals {
 public:
  explicit Reals(const Tensor& tensor)
      : tensor_(tensor), floats_(tensor.dtype() == DType::kFloat32 ? tensor.data<float>() : nullptr) {}
  double operator[](int64_t i) const { return floats_ != nullptr ? floats_[i] : tensor_.Real(i); }

 private:
  const Tensor& tensor_;
  const float* floats_;
};

// a[i] < b[j], exactly, for two tensors of one type.
inline bool IsLess(const Tensor& a, int64_t i, const Tensor& b, int64_t j) {
  if (IsFloat(a.dtype())) return a.Real(i) < b.Real(j);
  if (a.dtype() == DType::kUint64) return a.data<uint64_t>()[i] < b.data<uint64_t>()[j];
  return a.Integer(i) < b.Integer(j);
}

// Two's complement arithmetic, which wraps where signed overflow would be undefined.
inline int64_t WrappingAdd(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}
inline int64_t WrappingMul(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}

}  // namespace edgeinfer
