// Size arithmetic. Sizes stay int64_t, and checked, until one conversion to size_t.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "base/error.h"

namespace edgeinfer {

inline int64_t CheckedAdd(int64_t a, int64_t b) {
  int64_t sum = 0;
  Require(!__builtin_add_overflow(a, b, &sum), "size {} + {} is too large", a, b);
  return sum;
}

inline int64_t CheckedMul(int64_t a, int64_t b) {
  int64_t product = 0;
  Require(!__builtin_mul_overflow(a, b, &product), "size {} x {} is too large", a, b);
  return product;
}

inline size_t ToSize(int64_t size) {
  Require(size >= 0, "size {} is negative", size);
  // Half the address space, so that offsets fit ptrdiff_t and padding cannot wrap.
  Require(size <= std::numeric_limits<ptrdiff_t>::max(),
          "size {} is too large for a 32-bit process; use the aarch64 build", size);
  return static_cast<size_t>(size);
}

// Maps an index in [-size, size) to [0, size), or fails.
inline int64_t CheckedIndex(int64_t index, int64_t size) {
  Require(index >= -size && index < size, "index {} is out of range for an axis of size {}", index, size);
  return index < 0 ? index + size : index;
}

// For a >= 0 and b > 0.
template <typename T>
constexpr T CeilDiv(T a, T b) {
  return a / b + (a % b != 0 ? 1 : 0);
}

template <typename T>
constexpr T RoundUp(T a, T multiple) {
  return CeilDiv(a, multiple) * multiple;
}

}  // namespace edgeinfer
