#include "media/picture/bmp.h"

#include <algorithm>
#include <memory>

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#include <stb_image.h>

#include "base/checked.h"
#include "base/memory.h"
#include "media/byte_order.h"
#include "media/picture/pixels.h"

namespace edgeinfer {
namespace {

constexpr uint32_t kOs2HeaderBytes = 12;
constexpr size_t kCompressionOffset = 30;
enum BmpCompression : uint32_t { kUncompressed = 0, kRuns8 = 1, kRuns4 = 2 };

// stb_image takes missing bytes for black, so the size of the rows is needed here too.
struct BmpHeader {
  explicit BmpHeader(ByteSpan bytes) : rows_offset(ReadUnsigned(bytes, 10, 4)) {
    const bool os2 = ReadUnsigned(bytes, 14, 4) == kOs2HeaderBytes;
    width = static_cast<int32_t>(ReadUnsigned(bytes, 18, os2 ? 2 : 4));
    height = std::abs(int64_t{static_cast<int32_t>(os2 ? ReadUnsigned(bytes, 20, 2) : ReadUnsigned(bytes, 22, 4))});
    bits = ReadUnsigned(bytes, os2 ? 24 : 28, 2);
    compression = os2 ? kUncompressed : ReadUnsigned(bytes, kCompressionOffset, 4);
    CheckPictureSize(width, height);
  }

  int64_t stride() const { return CeilDiv<int64_t>(width * bits, 32) * 4; }
  int64_t file_bytes() const { return rows_offset + stride() * (height - 1) + CeilDiv<int64_t>(width * bits, 8); }

  int64_t rows_offset;
  int64_t width;
  int64_t height;
  int64_t bits;
  uint32_t compression;
};

// The same file without its run-length coding, which stb_image does not read. That coding is pairs of a count and a
// value. A count of 0 makes the value a command, or the length of a literal run.
std::string WithRunsExpanded(ByteSpan bytes, const BmpHeader& header) {
  enum Command : uint32_t { kEndOfRow, kEndOfPicture, kMove };
  Require(header.rows_offset > int64_t{kCompressionOffset}, "it is a damaged BMP file; save it again");
  std::string file(AsText(Slice(bytes, 0, header.rows_offset)));
  file[kCompressionOffset] = kUncompressed;
  file.resize(ToSize(header.file_bytes()));
  const int64_t bits = header.bits;
  int64_t x = 0;
  int64_t y = 0;
  // Palette indices are packed from the high bits down.
  const auto shift = [&](int64_t i) { return 8 - bits - i * bits % 8; };
  const auto copy_index = [&](uint32_t byte, int64_t i) {
    if (x >= header.width) return;
    const uint32_t index = byte >> shift(i) & ((1U << bits) - 1);
    char& target = file[ToSize(header.rows_offset + y * header.stride() + x * bits / 8)];
    target = static_cast<char>(target | index << shift(x++));
  };
  for (int64_t at = header.rows_offset; y < header.height;) {
    const uint32_t count = ReadUnsigned(bytes, at++, 1);
    const uint32_t value = ReadUnsigned(bytes, at++, 1);
    for (int64_t i = 0; i < count; ++i) copy_index(value, i);
    if (count > 0) continue;
    if (value == kEndOfPicture) break;
    if (value == kEndOfRow) {
      x = 0;
      ++y;
    } else if (value == kMove) {
      x += ReadUnsigned(bytes, at++, 1);
      y += ReadUnsigned(bytes, at++, 1);
    } else {
      for (int64_t i = 0; i < value; ++i) copy_index(ReadUnsigned(bytes, at + i * bits / 8, 1), i);
      at += CeilDiv<int64_t>(value * bits, 16) * 2;
    }
  }
  return file;
}

}  // namespace

// The header's size tells it from a table that starts with "BMI".
bool IsBmp(ByteSpan bytes) {
  if (!AsText(bytes).starts_with("BM") || bytes.size() < 18) return false;
  const uint32_t size = ReadUnsigned(bytes, 14, 4);
  return size == kOs2HeaderBytes || (size >= 40 && size <= 124);
}

Tensor DecodeBmp(ByteSpan bytes) {
  const BmpHeader header(bytes);
  // Without masks, the fourth byte of a pixel is padding.
  const int channels = header.bits >= 16 && header.compression != kUncompressed ? 4 : 3;
  RequireMachineCanHold(2 * header.width * header.height * channels);
  if ((header.compression == kRuns8 && header.bits == 8) || (header.compression == kRuns4 && header.bits == 4))
    return DecodeBmp(AsBytes(WithRunsExpanded(bytes, header)));
  bytes = Slice(bytes, 0, header.file_bytes());
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> levels(
      stbi_load_from_memory(reinterpret_cast<const stbi_uc*>(bytes.data()), static_cast<int>(bytes.size()), &width,
                            &height, nullptr, channels),
      stbi_image_free);
  if (!levels) Fail("it is a damaged or unsupported BMP file ({}); save it as PNG", stbi_failure_reason());
  Tensor pixels = NewPixels(width, height, channels);
  std::copy_n(levels.get(), pixels.count(), pixels.data<uint8_t>());
  return pixels;
}

}  // namespace edgeinfer
