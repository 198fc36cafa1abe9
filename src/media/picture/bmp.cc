#include "media/picture/bmp.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/checked.h"
#include "media/byte_order.h"
#include "media/picture/pixels.h"

namespace edgeinfer {
namespace {

constexpr uint32_t kFileHeaderBytes = 14;
constexpr uint32_t kOs2HeaderBytes = 12;
enum Compression : uint32_t { kNone = 0, kRuns8 = 1, kRuns4 = 2, kMasks = 3, kMasksWithAlpha = 6 };

using Colour = std::array<uint8_t, 3>;

struct Header {
  int64_t width = 0;
  int64_t height = 0;
  bool top_down = false;
  uint32_t bits = 0;
  uint32_t compression = kNone;
  std::array<uint32_t, 3> masks{};
  std::array<Colour, 256> palette{};
  ByteSpan data;
};

void ReadPalette(ByteSpan entries, size_t entry_bytes, Header& header) {
  const size_t count = std::min(entries.size() / entry_bytes, size_t{1} << header.bits);
  Require(count > 0, "it is a damaged BMP file (it has no palette); save it again");
  for (size_t i = 0; i < count; ++i) {
    for (size_t c = 0; c < 3; ++c) header.palette[i][c] = std::to_integer<uint8_t>(entries[i * entry_bytes + 2 - c]);
  }
}

Header ReadHeader(ByteSpan bytes) {
  Header header;
  const uint32_t size = ReadUnsigned(bytes, 14, 4);
  const bool os2 = size == kOs2HeaderBytes;
  header.width = static_cast<int32_t>(ReadUnsigned(bytes, 18, os2 ? 2 : 4));
  const int64_t height = static_cast<int32_t>(os2 ? ReadUnsigned(bytes, 20, 2) : ReadUnsigned(bytes, 22, 4));
  header.height = std::abs(height);
  header.top_down = height < 0;
  header.bits = ReadUnsigned(bytes, os2 ? 24 : 28, 2);
  header.compression = os2 ? kNone : ReadUnsigned(bytes, 30, 4);
  CheckPictureSize(header.width, header.height);

  const uint32_t bits = header.bits;
  const bool masked =
      (header.compression == kMasks || header.compression == kMasksWithAlpha) && (bits == 16 || bits == 32);
  const bool plain = header.compression == kNone && ((std::has_single_bit(bits) && bits <= 32) || bits == 24);
  Require(plain || masked || (header.compression == kRuns8 && bits == 8) || (header.compression == kRuns4 && bits == 4),
          "BMP files of {} bits with compression {} are not supported; save it as PNG", bits, header.compression);
  header.masks =
      bits == 16 ? std::array<uint32_t, 3>{0x7c00, 0x3e0, 0x1f} : std::array<uint32_t, 3>{0xff0000, 0xff00, 0xff};
  for (size_t c = 0; masked && c < 3; ++c) header.masks[c] = ReadUnsigned(bytes, 54 + 4 * c, 4);

  const uint64_t headers_end = uint64_t{kFileHeaderBytes} + size;
  const uint32_t start = ReadUnsigned(bytes, 10, 4);
  Require(start >= headers_end, "it is a damaged BMP file (its pixels overlap its header); save it again");
  const ByteSpan between = Slice(bytes, headers_end, start - headers_end);
  if (bits <= 8) ReadPalette(between, os2 ? 3 : 4, header);
  header.data = bytes.subspan(start);
  return header;
}

void Put(Tensor& pixels, const Header& header, int64_t x, int64_t stored_row, const Colour& colour) {
  const int64_t y = header.top_down ? stored_row : header.height - 1 - stored_row;
  std::copy(colour.begin(), colour.end(), pixels.data<uint8_t>() + (y * header.width + x) * 3);
}

// Indices are packed from the high bits down.
const Colour& PaletteColour(const Header& header, ByteSpan packed, int64_t i) {
  const int64_t bit = i * header.bits;
  const auto byte = std::to_integer<uint32_t>(packed[static_cast<size_t>(bit / 8)]);
  return header.palette[byte >> (8 - header.bits - bit % 8) & ((1U << header.bits) - 1)];
}

Colour MaskedColour(const Header& header, uint32_t value) {
  Colour colour{};
  for (size_t c = 0; c < 3; ++c) {
    const uint32_t mask = header.masks[c];
    if (mask == 0) continue;
    const uint64_t level = (value & mask) >> std::countr_zero(mask);
    const uint32_t most = mask >> std::countr_zero(mask);
    colour[c] = static_cast<uint8_t>(most == 255 ? level : (level * 255 + most / 2) / most);
  }
  return colour;
}

Tensor ReadRows(const Header& header) {
  const auto stride = static_cast<uint64_t>(CeilDiv<int64_t>(header.width * header.bits, 32) * 4);
  const auto used = static_cast<uint64_t>(CeilDiv<int64_t>(header.width * header.bits, 8));
  const ByteSpan rows = Slice(header.data, 0, stride * static_cast<uint64_t>(header.height - 1) + used);
  Tensor pixels = NewPixels(header.width, header.height);
  const size_t size = header.bits / 8;
  for (int64_t y = 0; y < header.height; ++y) {
    const ByteSpan row = Slice(rows, stride * static_cast<uint64_t>(y), used);
    for (int64_t x = 0; x < header.width; ++x) {
      Put(pixels, header, x, y,
          header.bits <= 8 ? PaletteColour(header, row, x)
                           : MaskedColour(header, ReadUnsigned(row, static_cast<uint64_t>(x) * size, size)));
    }
  }
  return pixels;
}

// Pairs of a count and a value. A count of 0 makes the value a command, or the length of a literal run.
Tensor ReadRuns(const Header& header) {
  enum Command : uint32_t { kEndOfRow, kEndOfPicture, kMove };
  Tensor pixels = NewPixels(header.width, header.height);
  for (int64_t i = 0; i < pixels.count(); i += 3) std::copy_n(header.palette[0].begin(), 3, pixels.data<uint8_t>() + i);
  int64_t x = 0;
  int64_t y = 0;
  const auto put = [&](const Colour& colour) {
    if (x < header.width) Put(pixels, header, x++, y, colour);
  };
  for (uint64_t at = 0; y < header.height;) {
    const uint32_t count = ReadUnsigned(header.data, at, 1);
    const uint32_t value = ReadUnsigned(header.data, at + 1, 1);
    at += 2;
    if (count > 0) {
      for (uint32_t i = 0; i < count; ++i)
        put(PaletteColour(header, Slice(header.data, at - 1, 1), i % (8 / header.bits)));
    } else if (value == kEndOfRow) {
      x = 0;
      ++y;
    } else if (value == kEndOfPicture) {
      break;
    } else if (value == kMove) {
      x += ReadUnsigned(header.data, at++, 1);
      y += ReadUnsigned(header.data, at++, 1);
    } else {
      const ByteSpan literal = Slice(header.data, at, CeilDiv(value * header.bits, 16U) * 2);
      for (uint32_t i = 0; i < value; ++i) put(PaletteColour(header, literal, i));
      at += literal.size();
    }
  }
  return pixels;
}

}  // namespace

// The header's size tells it from a table that starts with "BMI".
bool IsBmp(ByteSpan bytes) {
  if (!AsText(bytes).starts_with("BM") || bytes.size() < 18) return false;
  const uint32_t size = ReadUnsigned(bytes, 14, 4);
  return size == kOs2HeaderBytes || (size >= 40 && size <= 124);
}

Tensor DecodeBmp(ByteSpan bytes) {
  Require(IsBmp(bytes), "it is not a BMP file");
  const Header header = ReadHeader(bytes);
  return header.compression == kRuns8 || header.compression == kRuns4 ? ReadRuns(header) : ReadRows(header);
}

}  // namespace edgeinfer
