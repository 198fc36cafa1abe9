#include "base/shape.h"

#include "base/checked.h"
#include "base/text.h"

namespace edgeinfer {

std::string FormatInts(std::span<const int64_t> values) { return "[" + Join(values, ",") + "]"; }

int64_t ElementCount(std::span<const int64_t> shape) {
  // Zeros are left out of the product, so that the strides of an empty tensor cannot overflow either.
  int64_t count = 1;
  bool empty = false;
  for (const int64_t size : shape) {
    if (size < 0) Fail("shape {} has a negative size", FormatInts(shape));
    if (size == 0) {
      empty = true;
    } else if (__builtin_mul_overflow(count, size, &count)) {
      Fail("shape {} is too large", FormatInts(shape));
    }
  }
  return empty ? 0 : count;
}

Shape DenseStrides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Shape BroadcastStrides(const Shape& shape, size_t rank) {
  const Shape dense = DenseStrides(shape);
  Shape strides(rank - shape.size(), 0);
  for (size_t axis = 0; axis < shape.size(); ++axis) strides.push_back(shape[axis] == 1 ? 0 : dense[axis]);
  return strides;
}

bool NextIndex(std::span<int64_t> index, std::span<const int64_t> shape) {
  for (size_t axis = index.size(); axis-- > 0;) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

int64_t OffsetOf(std::span<const int64_t> index, std::span<const int64_t> strides) {
  int64_t offset = 0;
  for (size_t axis = 0; axis < std::min(index.size(), strides.size()); ++axis) offset += index[axis] * strides[axis];
  return offset;
}

size_t NormalizeAxis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  Require(axis >= -count && axis < count, "axis {} is out of range for rank {}", axis, rank);
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

AxisSplit SplitAround(const Shape& shape, size_t first, size_t last) {
  const std::span<const int64_t> sizes = shape;
  return {ElementCount(sizes.first(first)), ElementCount(sizes.subspan(first, last - first)),
          ElementCount(sizes.subspan(last))};
}

}  // namespace edgeinfer
