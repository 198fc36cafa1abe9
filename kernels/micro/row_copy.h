#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace edgeinfer {

// Copies `rows` runs of `length` bytes. Strides are in bytes; `from_stride` may be 0 or negative.
void CopyRows(const std::byte* from, ptrdiff_t from_stride, std::byte* to, ptrdiff_t to_stride, size_t rows,
              size_t length);

// Copies runs of `length` bytes, one after another, from these offsets. They count elements.
void GatherRows(const std::byte* from, std::span<const int32_t> offsets, size_t element_size, std::byte* to,
                size_t length);

}  // namespace edgeinfer
