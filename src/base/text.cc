#include "base/text.h"

#include <array>
#include <bit>

namespace edgeinfer {
namespace {

// The length of the printable UTF-8 character that starts `text`, or 0.
size_t PrintableLength(std::string_view text) {
  const auto byte = [&](size_t i) { return static_cast<unsigned char>(text[i]); };
  if (byte(0) < 0x80) return (byte(0) >= 0x20 && byte(0) != 0x7f) || byte(0) == '\n' ? 1 : 0;
  const auto length = static_cast<size_t>(std::countl_one(byte(0)));
  if (byte(0) < 0xc2 || length > 4 || length > text.size()) return 0;
  for (size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
  }
  const bool is_c1_control = byte(0) == 0xc2 && byte(1) < 0xa0;
  const std::string_view character = text.substr(0, length);
  // Line separators, and the overrides of writing direction.
  const bool reorders_text = (character >= "\xe2\x80\xa8" && character <= "\xe2\x80\xae") ||
                             (character >= "\xe2\x81\xa6" && character <= "\xe2\x81\xa9");
  return is_c1_control || reorders_text ? 0 : length;
}

}  // namespace

std::string FormatBytes(int64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  constexpr std::array kUnits = {"KB", "MB", "GB", "TB"};
  auto amount = static_cast<double>(bytes) / 1000;
  size_t unit = 0;
  for (; amount >= 1000 && unit + 1 < kUnits.size(); ++unit) amount /= 1000;
  return fmt::format("{:.1f} {}", amount, kUnits[unit]);
}

std::string Printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = PrintableLength(text);
    if (length == 0) result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    result += text.substr(0, length);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return result;
}

}  // namespace edgeinfer
