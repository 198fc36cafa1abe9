#pragma once

#include <cstddef>

namespace edgeinfer {

// Copies `rows` runs of `length` bytes. Strides are in bytes; `from_stride` may be 0 or negative.
void CopyRows(const std::byte* from, ptrdiff_t from_stride, std::byte* to, ptrdiff_t to_stride, size_t rows,
              size_t length);

}  // namespace edgeinfer
