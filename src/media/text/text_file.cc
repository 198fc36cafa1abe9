#include "media/text/text_file.h"

#include <utf8.h>

#include <algorithm>
#include <iterator>

#include "media/byte_order.h"

namespace edgeinfer {
namespace {

constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";

bool IsLeadSurrogate(char16_t unit) { return (unit & 0xfc00) == 0xd800; }

}  // namespace

bool IsUtf16(ByteSpan bytes) { return AsText(bytes).starts_with("\xff\xfe") || AsText(bytes).starts_with("\xfe\xff"); }

TextStream::TextStream(ByteStream& bytes) : bytes_(bytes) {
  const ByteSpan start = bytes.Peek(kUtf8Mark.size());
  if (IsUtf16(start)) utf16_ = start[0] == std::byte{0xfe} ? ByteOrder::kBig : ByteOrder::kLittle;
  bytes.Skip(utf16_ ? 2 : AsText(start).starts_with(kUtf8Mark) ? kUtf8Mark.size() : 0);
}

std::string TextStream::TakeUtf16() {
  std::u16string units;
  const ByteSpan arrived = bytes_.Peek(2);
  for (size_t at = 0; at + 1 < arrived.size(); at += 2)
    units += static_cast<char16_t>(ReadUnsigned(arrived, at, 2, *utf16_));
  Require(!units.empty(), "it is damaged UTF-16 text; save it as UTF-8");
  bytes_.Skip(2 * units.size());
  if (IsLeadSurrogate(units.back())) {
    units += static_cast<char16_t>(ReadUnsigned(bytes_.Peek(2), 0, 2, *utf16_));
    bytes_.Skip(2);
  }
  try {
    return utf8::utf16to8(units);
  } catch (const utf8::exception&) {
    Fail("it is damaged UTF-16 text; save it as UTF-8");
  }
}

bool TextStream::Append(std::string& text) {
  if (bytes_.Peek(1).empty()) return false;
  const std::string piece = utf16_ ? TakeUtf16() : std::string(AsText(bytes_.Peek(0)));
  if (!utf16_) bytes_.Skip(piece.size());
  Require(piece.find('\0') == std::string::npos, "it is not UTF-8 text; save it as UTF-8");
  for (const char letter : piece) {
    if (letter != '\n' || !after_return_) text += letter == '\r' ? '\n' : letter;
    after_return_ = letter == '\r';
  }
  return true;
}

std::string DecodeText(ByteSpan bytes) {
  ByteStream stream(bytes);
  std::string text;
  TextStream(stream).Append(text);
  return text;
}

bool IsUtf8(std::string_view text) { return utf8::is_valid(text.begin(), text.end()); }

std::string Quoted(std::string_view text) {
  const size_t shown = std::min({text.size(), text.find('\n'), size_t{40}});
  return fmt::format("'{}{}'", text.substr(0, shown), shown < text.size() ? "..." : "");
}

}  // namespace edgeinfer
