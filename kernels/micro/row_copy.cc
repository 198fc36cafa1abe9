#include "kernels/micro/row_copy.h"

#include <cstring>

namespace edgeinfer {
namespace {

template <typename CopyRow>
void ForRows(const std::byte* from, ptrdiff_t from_stride, std::byte* to, ptrdiff_t to_stride, size_t rows,
             CopyRow copy) {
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

}  // namespace

void CopyRows(const std::byte* from, ptrdiff_t from_stride, std::byte* to, ptrdiff_t to_stride, size_t rows,
              size_t length) {
  if (length == 0) return;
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
