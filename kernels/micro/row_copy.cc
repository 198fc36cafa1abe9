#include "kernels/micro/row_copy.h"

#include <array>
#include <cstring>

namespace edgeinfer {
namespace {

template <typename CopyRow>
void ForRows(const std::byte* from, ptrdiff_t from_stride, std::byte* to, ptrdiff_t to_stride, size_t rows,
             CopyRow copy) {
#pragma GCC unroll 2
  for (ptrdiff_t row = 0; row < static_cast<ptrdiff_t>(rows); ++row)
    copy(to + row * to_stride, from + row * from_stride);
}

// For kSize <= length <= 2 * kSize: two moves of a fixed size, which overlap, cost less than a call to memcpy.
template <size_t kSize>
void CopyShortRows(const std::byte* from, ptrdiff_t from_stride, std::byte* to, ptrdiff_t to_stride, size_t rows,
                   size_t length) {
  const size_t tail = length - kSize;
  if (tail == 0)
    return ForRows(from, from_stride, to, to_stride, rows,
                   [](std::byte* y, const std::byte* x) { std::memcpy(y, x, kSize); });
  ForRows(from, from_stride, to, to_stride, rows, [=](std::byte* y, const std::byte* x) {
    std::memcpy(y, x, kSize);
    std::memcpy(y + tail, x + tail, kSize);
  });
}

// Repeats one element of 1, 2, 4 or 8 bytes, over at least a pattern.
constexpr size_t kPatternBytes = 32;
void Repeat(const std::byte* from, size_t size, std::byte* to, size_t bytes) {
  uint64_t word = 0;
  for (size_t i = 0; i < sizeof word; ++i) word |= std::to_integer<uint64_t>(from[i & (size - 1)]) << 8 * i;
  const std::array<uint64_t, kPatternBytes / sizeof word> pattern = {word, word, word, word};
  for (size_t done = 0; done + kPatternBytes < bytes; done += kPatternBytes)
    std::memcpy(to + done, pattern.data(), kPatternBytes);
  std::memcpy(to + bytes - kPatternBytes, pattern.data(), kPatternBytes);
}

template <size_t kLength>
void GatherShortRows(const std::byte* from, std::span<const int32_t> offsets, size_t element_size, std::byte* to) {
  for (const int32_t offset : offsets) {
    std::memcpy(to, from + static_cast<size_t>(offset) * element_size, kLength);
    to += kLength;
  }
}

}  // namespace

void GatherRows(const std::byte* from, std::span<const int32_t> offsets, size_t element_size, std::byte* to,
                size_t length) {
  if (length == 1) return GatherShortRows<1>(from, offsets, element_size, to);
  if (length == 3) return GatherShortRows<3>(from, offsets, element_size, to);
  if (length == 4) return GatherShortRows<4>(from, offsets, element_size, to);
  for (const int32_t offset : offsets) {
    std::memcpy(to, from + static_cast<size_t>(offset) * element_size, length);
    to += length;
  }
}

void CopyRows(const std::byte* from, ptrdiff_t from_stride, std::byte* to, ptrdiff_t to_stride, size_t rows,
              size_t length) {
  if (length == 0) return;
  if (from_stride == 0 && to_stride == static_cast<ptrdiff_t>(length) && length <= sizeof(uint64_t) &&
      (length & (length - 1)) == 0 && rows * length >= kPatternBytes)
    return Repeat(from, length, to, rows * length);
  if (length > 64)
    return ForRows(from, from_stride, to, to_stride, rows,
                   [=](std::byte* y, const std::byte* x) { std::memcpy(y, x, length); });
  const auto copy = length >= 32   ? CopyShortRows<32>
                    : length >= 16 ? CopyShortRows<16>
                    : length >= 8  ? CopyShortRows<8>
                    : length >= 4  ? CopyShortRows<4>
                    : length >= 2  ? CopyShortRows<2>
                                   : CopyShortRows<1>;
  copy(from, from_stride, to, to_stride, rows, length);
}

}  // namespace edgeinfer
