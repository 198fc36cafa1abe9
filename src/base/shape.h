#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

#include "base/error.h"

namespace edgeinfer {

inline constexpr size_t kMaxRank = 12;

// Per-axis integers, stored inline so that kernels can compute with shapes without allocating.
template <size_t kCapacity>
class InlineInts {
 public:
  using value_type = int64_t;

  InlineInts() = default;
  InlineInts(size_t size, int64_t value) {
    for (size_t i = 0; i < size; ++i) push_back(value);
  }
  InlineInts(std::initializer_list<int64_t> values) : InlineInts(std::span(values.begin(), values.size())) {}
  explicit InlineInts(std::span<const int64_t> values) {
    for (const int64_t value : values) push_back(value);
  }

  void push_back(int64_t value) {
    Require(size_ < kCapacity, "more axes than the limit of rank {}", kMaxRank);
    values_[size_++] = value;
  }
  void pop_back() { --size_; }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t* data() { return values_.data(); }
  const int64_t* data() const { return values_.data(); }
  int64_t* begin() { return data(); }
  int64_t* end() { return data() + size_; }
  const int64_t* begin() const { return data(); }
  const int64_t* end() const { return data() + size_; }
  int64_t& operator[](size_t i) { return values_[i]; }
  int64_t operator[](size_t i) const { return values_[i]; }
  int64_t& back() { return values_[size_ - 1]; }
  int64_t back() const { return values_[size_ - 1]; }

  bool operator==(const InlineInts& other) const { return std::equal(begin(), end(), other.begin(), other.end()); }

 private:
  std::array<int64_t, kCapacity> values_{};
  size_t size_ = 0;
};

using Shape = InlineInts<kMaxRank>;
// Room for two entries per axis, as pads need.
using IntList = InlineInts<2 * kMaxRank>;

std::string FormatInts(std::span<const int64_t> values);

template <size_t kCapacity>
std::string ToString(const InlineInts<kCapacity>& values) {
  return FormatInts(values);
}

// Fails on negative sizes and on overflow.
int64_t ElementCount(std::span<const int64_t> shape);

// Row-major strides, in elements.
Shape DenseStrides(const Shape& shape);

// Strides that read `shape` as though it were broadcast to `rank` axes: 0 where it has size 1 or no axis.
Shape BroadcastStrides(const Shape& shape, size_t rank);

// Steps `index` through `shape` in row-major order. Returns false, with `index` back at zero, after the last.
bool NextIndex(std::span<int64_t> index, std::span<const int64_t> shape);

// Axes that only one of the two has are left out.
int64_t OffsetOf(std::span<const int64_t> index, std::span<const int64_t> strides);

// Maps an axis in [-rank, rank) to [0, rank), or fails.
size_t NormalizeAxis(int64_t axis, size_t rank);

// A shape seen as [outer, extent, inner] around the axes [first, last).
struct AxisSplit {
  int64_t outer;
  int64_t extent;
  int64_t inner;
};
AxisSplit SplitAround(const Shape& shape, size_t first, size_t last);

// The elements at offset + index . strides, for each index of `sizes` in row-major order. Transposing, slicing,
// splitting, tiling and broadcasting all copy such a view.
struct StridedView {
  int64_t offset = 0;
  IntList sizes;
  IntList strides;

  void AddAxis(int64_t size, int64_t stride) {
    sizes.push_back(size);
    strides.push_back(stride);
  }
};

}  // namespace edgeinfer
