#include "media/picture/orientation.h"

#include <algorithm>

#include "media/byte_order.h"
#include "media/picture/pixels.h"

namespace edgeinfer {

Orientation ReadOrientation(ByteSpan exif) {
  constexpr uint32_t kOrientationTag = 0x0112;
  constexpr uint32_t kLongType = 4;
  constexpr uint64_t kEntryBytes = 12;
  constexpr Orientation kByTagValue[] = {{false, false, false}, {true, false, false}, {true, true, false},
                                         {false, true, false},  {false, false, true}, {false, true, true},
                                         {true, true, true},    {true, false, true}};
  if (AsText(exif).starts_with(kExifPrefix)) exif = exif.subspan(kExifPrefix.size());
  if (exif.size() < 8) return {};
  const ByteOrder order = AsText(exif).starts_with("MM") ? ByteOrder::kBig : ByteOrder::kLittle;
  const uint64_t directory = ReadUnsigned(exif, 4, 4, order);
  if (directory + 2 > exif.size()) return {};
  const uint64_t end =
      std::min<uint64_t>(directory + 2 + kEntryBytes * ReadUnsigned(exif, directory, 2, order), exif.size());
  for (uint64_t entry = directory + 2; entry + kEntryBytes <= end; entry += kEntryBytes) {
    if (ReadUnsigned(exif, entry, 2, order) != kOrientationTag) continue;
    const uint32_t value =
        ReadUnsigned(exif, entry + 8, ReadUnsigned(exif, entry + 2, 2, order) == kLongType ? 4 : 2, order);
    if (value >= 1 && value <= std::size(kByTagValue)) return kByTagValue[value - 1];
  }
  return {};
}

Tensor Upright(const Tensor& pixels, Orientation orientation) {
  if (!orientation.mirror_columns && !orientation.mirror_rows && !orientation.transpose) return pixels;
  const int64_t height = pixels.dim(0);
  const int64_t width = pixels.dim(1);
  Tensor result(pixels.dtype(), orientation.transpose ? Shape{width, height, pixels.dim(2)} : pixels.shape());
  const int64_t pixel_bytes = pixels.byte_count() / (width * height);
  const std::byte* pixel = pixels.bytes();
  for (int64_t row = 0; row < height; ++row) {
    const int64_t y = orientation.mirror_rows ? height - 1 - row : row;
    for (int64_t column = 0; column < width; ++column, pixel += pixel_bytes) {
      const int64_t x = orientation.mirror_columns ? width - 1 - column : column;
      std::copy_n(pixel, pixel_bytes,
                  result.bytes() + pixel_bytes * (orientation.transpose ? x * height + y : y * width + x));
    }
  }
  return result;
}

}  // namespace edgeinfer
