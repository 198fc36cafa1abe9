#include "media/text/text_file.h"

#include <algorithm>
#include <bit>

#include "media/byte_order.h"

namespace edgeinfer {
namespace {

bool IsSurrogate(char32_t point) { return point >= 0xd800 && point < 0xe000; }

std::string FromUtf16(ByteSpan bytes) {
  const ByteOrder order = bytes[0] == std::byte{0xfe} ? ByteOrder::kBig : ByteOrder::kLittle;
  std::string text;
  for (size_t at = 2; at < bytes.size(); at += 2) {
    char32_t point = ReadUnsigned(bytes, at, 2, order);
    if (IsSurrogate(point)) {
      const char32_t low = ReadUnsigned(bytes, at += 2, 2, order);
      Require(point < 0xdc00 && low >= 0xdc00 && IsSurrogate(low), "it is damaged UTF-16 text; save it as UTF-8");
      point = 0x10000 + ((point & 0x3ff) << 10 | (low & 0x3ff));
    }
    AppendUtf8(text, point);
  }
  return text;
}

}  // namespace

bool IsUtf16(ByteSpan bytes) { return AsText(bytes).starts_with("\xff\xfe") || AsText(bytes).starts_with("\xfe\xff"); }

std::string DecodeText(ByteSpan bytes) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  std::string text = IsUtf16(bytes) ? FromUtf16(bytes) : std::string(AsText(bytes));
  Require(text.find('\0') == std::string::npos, "it is not UTF-8 text; save it as UTF-8");
  size_t kept = 0;
  for (size_t i = text.starts_with(kMark) ? kMark.size() : 0; i < text.size(); ++i) {
    if (text[i] != '\r' || text[i + 1] != '\n') text[kept++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(kept);
  return text;
}

bool IsUtf8(std::string_view text) {
  constexpr char32_t kLeastByLength[] = {0, 0, 0x80, 0x800, 0x10000};
  for (size_t i = 0; i < text.size();) {
    const auto lead = static_cast<unsigned char>(text[i++]);
    const auto length = static_cast<size_t>(std::countl_one(lead));
    if (length == 0) continue;
    if (length == 1 || length > 4 || i + length - 1 > text.size()) return false;
    char32_t point = lead & (0x7fU >> length);
    for (size_t k = 1; k < length; ++k) {
      const auto next = static_cast<unsigned char>(text[i++]);
      if ((next & 0xc0) != 0x80) return false;
      point = point << 6 | (next & 0x3fU);
    }
    if (point < kLeastByLength[length] || point > 0x10ffff || IsSurrogate(point)) return false;
  }
  return true;
}

void AppendUtf8(std::string& text, char32_t point) {
  const int following = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text += static_cast<char>(following == 0 ? point : 0xff80U >> following | point >> 6 * following);
  for (int k = following - 1; k >= 0; --k) text += static_cast<char>(0x80 | (point >> 6 * k & 0x3f));
}

std::string_view Trimmed(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

std::string Lowercase(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find(separator, start), text.size());
    parts.push_back(text.substr(start, end - start));
  }
  return parts;
}

std::string Quoted(std::string_view text) {
  const size_t shown = std::min({text.size(), text.find('\n'), size_t{40}});
  return fmt::format("'{}{}'", text.substr(0, shown), shown < text.size() ? "..." : "");
}

}  // namespace edgeinfer
