// Loops that reference kernels share.
#pragma once

#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/checked.h"
#include "base/tensor.h"

namespace edgeinfer {

// Calls visit(index, flat position, length) for the first element of each row along the last axis. A scalar is one row.
template <typename Visit>
void ForEachRow(const Shape& shape, const Visit& visit) {
  const int64_t count = ElementCount(shape);
  const int64_t length = shape.empty() ? 1 : shape.back();
  const std::span<const int64_t> leading(shape.data(), std::max<size_t>(shape.size(), 1) - 1);
  Shape index(shape.size(), 0);
  for (int64_t flat = 0; flat < count; flat += length, NextIndex({index.data(), leading.size()}, leading))
    visit(std::as_const(index), flat, length);
}

// Calls visit(index, flat position) for each element of `shape`, in row-major order.
template <typename Visit>
void ForEachIndex(const Shape& shape, const Visit& visit) {
  const int64_t count = ElementCount(shape);
  Shape index(shape.size(), 0);
  for (int64_t flat = 0; flat < count; ++flat) {
    visit(index, flat);
    if (!shape.empty() && index.back() + 1 < shape.back()) {
      ++index.back();
    } else {
      NextIndex(index, shape);
    }
  }
}

// Calls visit(position) for each element of `view`.
template <typename Visit>
void ForEachIn(const StridedView& view, const Visit& visit) {
  const int64_t length = view.sizes.empty() ? 1 : view.sizes.back();
  const int64_t step = view.sizes.empty() ? 0 : view.strides.back();
  const std::span<const int64_t> leading(view.sizes.data(), std::max<size_t>(view.sizes.size(), 1) - 1);
  IntList index(leading.size(), 0);
  for (int64_t left = ElementCount(view.sizes); left > 0; left -= length, NextIndex(index, leading)) {
    const int64_t first = view.offset + OffsetOf(index, view.strides);
    for (int64_t k = 0; k < length; ++k) visit(first + k * step);
  }
}

// Where an index into a broadcast result falls in one operand.
class BroadcastIndex {
 public:
  BroadcastIndex(const Shape& operand, size_t rank) : strides_(BroadcastStrides(operand, rank)) {}
  int64_t operator()(const Shape& index) const { return OffsetOf(index, strides_); }
  // Along the last axis of a result of this rank.
  int64_t step(size_t rank) const { return rank > 0 && strides_.size() == rank ? strides_.back() : 0; }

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

// These read and write any arithmetic tensor, with the common types inline: a loop would crawl through Tensor's own.
class Integers {
 public:
  explicit Integers(const Tensor& tensor) : tensor_(tensor), data_(tensor.bytes()), dtype_(tensor.dtype()) {}
  int64_t operator[](int64_t i) const {
    if (dtype_ == DType::kInt64) return static_cast<const int64_t*>(data_)[i];
    return dtype_ == DType::kInt32 ? static_cast<const int32_t*>(data_)[i] : tensor_.Integer(i);
  }

 private:
  const Tensor& tensor_;
  const void* data_;
  DType dtype_;
};

class Reals {
 public:
  explicit Reals(const Tensor& tensor)
      : tensor_(tensor), floats_(tensor.dtype() == DType::kFloat32 ? tensor.data<float>() : nullptr) {}
  double operator[](int64_t i) const {
    if (floats_ != nullptr) return floats_[i];
    return tensor_.dtype() == DType::kInt64 ? static_cast<double>(tensor_.data<int64_t>()[i]) : tensor_.Real(i);
  }

 private:
  const Tensor& tensor_;
  const float* floats_;
};

inline void StoreReal(Tensor& y, int64_t i, double value) {
  y.dtype() == DType::kFloat32 ? void(y.data<float>()[i] = static_cast<float>(value)) : y.SetReal(i, value);
}

inline void StoreInteger(Tensor& y, int64_t i, int64_t value) {
  y.dtype() == DType::kInt64 ? void(y.data<int64_t>()[i] = value) : y.SetInteger(i, value);
}

// Reads numbers as keys that are in the same order. NaN is above every number, and the two zeros are equal.
class OrderKeys {
 public:
  explicit OrderKeys(const Tensor& tensor)
      : reals_(tensor),
        integers_(tensor),
        is_real_((kFloats | kSmallFloats).contains(tensor.dtype())),
        flip_(tensor.dtype() == DType::kUint64 ? 0 : kTopBit) {}
  uint64_t operator[](int64_t i) const {
    return is_real_ ? Of(reals_[i]) : static_cast<uint64_t>(integers_[i]) ^ flip_;
  }

  static uint64_t Of(double value) {
    if (std::isnan(value)) return ~uint64_t{0};
    const auto bits = std::bit_cast<int64_t>(value + 0.0);
    return static_cast<uint64_t>(bits) ^ (static_cast<uint64_t>(bits >> 63) | kTopBit);
  }

 private:
  static constexpr uint64_t kTopBit = uint64_t{1} << 63;
  Reals reals_;
  Integers integers_;
  bool is_real_;
  uint64_t flip_;
};

// CheckedIndex(), for a loop that does little else.
inline int64_t QuickIndex(int64_t index, int64_t size) {
  if (static_cast<uint64_t>(index) < static_cast<uint64_t>(size)) [[likely]]
    return index;
  return CheckedIndex(index, size);
}

// Between tensors of one type. Afterwards, `y` must be told to HoldStrings().
inline void CopyElements(Tensor& y, int64_t to, const Tensor& x, int64_t from, int64_t count) {
  const size_t size = y.element_size();
  std::byte* target = y.bytes() + static_cast<size_t>(to) * size;
  const std::byte* source = x.bytes() + static_cast<size_t>(from) * size;
  const size_t bytes = static_cast<size_t>(count) * size;
  // A copy of a fixed size is one instruction.
  if (bytes == 4) return void(std::memcpy(target, source, 4));
  bytes == 8 ? std::memcpy(target, source, 8) : std::memcpy(target, source, bytes);
}

// Calls body(size), where a common size is a constant, so that the compiler knows how much a loop copies.
template <typename Body>
void WithFixedSize(size_t bytes, const Body& body) {
  if (bytes == 4) return body(std::integral_constant<size_t, 4>());
  if (bytes == 8) return body(std::integral_constant<size_t, 8>());
  bytes == 1 ? body(std::integral_constant<size_t, 1>()) : body(bytes);
}

// y[i] = combine(y[i], x[i]), four at a time. `combine` must take vectors too.
template <typename Combine>
void CombineFloats(float* y, const float* x, int64_t count, const Combine& combine) {
  using Four = float __attribute__((vector_size(16)));
  for (; count >= 4; count -= 4, x += 4, y += 4) {
    Four a;
    Four b;
    std::memcpy(&a, y, sizeof a);
    std::memcpy(&b, x, sizeof b);
    a = combine(a, b);
    std::memcpy(y, &a, sizeof a);
  }
  for (int64_t i = 0; i < count; ++i) y[i] = combine(y[i], x[i]);
}

// |x|^power and its inverse, without a call for the usual powers.
inline double PowerOfSize(double x, double power) {
  return power == 2 ? x * x : power == 1 ? std::abs(x) : std::pow(std::abs(x), power);
}
inline double Root(double x, double power) { return power == 2 ? std::sqrt(x) : std::pow(x, 1 / power); }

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
