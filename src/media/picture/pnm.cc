#include "media/picture/pnm.h"

#include <algorithm>
#include <charconv>
#include <vector>

#include "base/checked.h"
#include "media/picture/pixels.h"

namespace edgeinfer {
namespace {

constexpr std::string_view kSpaces = " \t\r\n\v\f";
constexpr const char* kDamagedPnm = "it is a truncated or damaged PNM file; save it again";

void SkipSpacesAndComments(std::string_view& text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
    if (!text.starts_with('#')) return;
    text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
  }
}

uint32_t TakeNumber(std::string_view& text, size_t most_digits = std::string_view::npos) {
  SkipSpacesAndComments(text);
  uint32_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + std::min(most_digits, text.size()), value);
  Require(error == std::errc(), "{}", kDamagedPnm);
  text.remove_prefix(static_cast<size_t>(end - text.data()));
  return value;
}

}  // namespace

bool IsPnm(ByteSpan bytes) {
  std::string_view text = AsText(bytes);
  if (text.size() < 4 || text[0] != 'P' || text[1] < '1' || text[1] > '6') return false;
  if (kSpaces.find(text[2]) == std::string_view::npos) return false;
  // A table may have the columns P1 and P2.
  text.remove_prefix(3);
  SkipSpacesAndComments(text);
  return text.empty() || (text[0] >= '0' && text[0] <= '9');
}

Tensor DecodePnm(ByteSpan bytes) {
  Require(IsPnm(bytes), "it is not a PNM file");
  std::string_view text = AsText(bytes);
  const char kind = text[1];
  text.remove_prefix(2);
  const bool plain = kind <= '3';
  const bool bitmap = kind == '1' || kind == '4';
  const int64_t channels = kind == '3' || kind == '6' ? 3 : 1;
  const int64_t width = TakeNumber(text);
  const int64_t height = TakeNumber(text);
  const uint32_t most = bitmap ? 1 : TakeNumber(text);
  CheckPictureSize(width, height);
  Require(most >= 1 && most <= 0xffff && !text.empty(), "{}", kDamagedPnm);
  text.remove_prefix(1);
  const int64_t row_bytes =
      kind == '4' ? CeilDiv<int64_t>(width, 8) : width * channels * (!plain && most > 255 ? 2 : 1);
  Require(row_bytes * height <= std::ssize(text), "{}", kDamagedPnm);

  const auto byte = [&](int64_t i) -> uint32_t { return static_cast<uint8_t>(text[static_cast<size_t>(i)]); };
  const auto sample = [&](int64_t row, int64_t i) {
    if (plain) return bitmap ? TakeNumber(text, 1) : TakeNumber(text);
    const int64_t start = row * row_bytes;
    if (bitmap) return byte(start + i / 8) >> (7 - i % 8) & 1;
    return most > 255 ? byte(start + 2 * i) << 8 | byte(start + 2 * i + 1) : byte(start + i);
  };
  const bool deep = most > 255;
  const uint32_t white = deep ? 0xffff : 0xff;
  std::vector<uint16_t> levels(most + 1);
  for (uint32_t i = 0; i <= most; ++i)
    levels[bitmap ? 1 - i : i] = static_cast<uint16_t>((i * white + most / 2) / most);
  Tensor pixels = NewPixels(width, height, 3, deep ? DType::kUint16 : DType::kUint8);
  int64_t next = 0;
  const int copies = channels == 1 ? 3 : 1;
  for (int64_t row = 0; row < height; ++row) {
    for (int64_t i = 0; i < width * channels; ++i) {
      const uint32_t value = sample(row, i);
      Require(value <= most, "{}", kDamagedPnm);
      deep ? void(std::fill_n(pixels.data<uint16_t>() + next, copies, levels[value]))
           : void(std::fill_n(pixels.data<uint8_t>() + next, copies, levels[value]));
      next += copies;
    }
  }
  if (!plain) text.remove_prefix(ToSize(row_bytes * height));
  SkipSpacesAndComments(text);
  Require(!IsPnm(AsBytes(text)), "it holds several PNM pictures; give a video as MJPEG or Y4M");
  return pixels;
}

}  // namespace edgeinfer
