#include "media/table/written_number.h"

#include <algorithm>

#include "base/parse.h"

namespace edgeinfer {
namespace {

constexpr std::string_view kMinusSign = "\xe2\x88\x92";
constexpr std::string_view kNoBreakSpaces[] = {"\xc2\xa0", "\xe2\x80\xaf"};

bool IsDigits(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char letter) { return letter >= '0' && letter <= '9'; });
}

bool CanLeadGroups(std::string_view digits) { return !digits.empty() && digits.size() <= 3 && digits[0] != '0'; }

// Appends the digits of "1234" or "1,234". Returns the separator, if any, or nothing for other text.
std::optional<char> AppendWholePart(std::string_view text, std::string& plain) {
  const size_t first = text.find_first_of(".,' ");
  const char separator = first == std::string_view::npos ? '\0' : text[first];
  if (separator != '\0' && (!CanLeadGroups(text.substr(0, first)) || (text.size() - first) % 4 != 0))
    return std::nullopt;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool between_groups = i >= first && (i - first) % 4 == 0;
    if (between_groups ? text[i] != separator : !IsDigits(text.substr(i, 1))) return std::nullopt;
    if (!between_groups) plain += text[i];
  }
  return separator;
}

}  // namespace

std::optional<WrittenNumber> ParseWrittenNumber(std::string_view text) {
  WrittenNumber number;
  if (text.starts_with('-') || text.starts_with(kMinusSign)) number.plain = "-";
  text.remove_prefix(text.starts_with(kMinusSign)                     ? kMinusSign.size()
                     : text.starts_with('-') || text.starts_with('+') ? 1
                                                                      : 0);
  std::string spelling = Lowercase(text);
  if (spelling == "true" || spelling == "false") return WrittenNumber{number.plain + (spelling == "true" ? "1" : "0")};
  if (spelling == "nan" || spelling == "inf" || spelling == "infinity") return WrittenNumber{number.plain + spelling};
  constexpr size_t kLongest = 400;
  if (spelling.size() > kLongest) return std::nullopt;
  for (const std::string_view space : kNoBreakSpaces) {
    for (size_t at = 0; (at = spelling.find(space, at)) != std::string::npos;) spelling.replace(at, space.size(), " ");
  }
  text = Trimmed(spelling);
  const std::string_view exponent = text.substr(std::min(text.find('e'), text.size()));
  text.remove_suffix(exponent.size());

  // The last mark is the decimal one, unless it repeats.
  size_t point = text.find_last_of(".,");
  if (point != std::string_view::npos && text.find(text[point]) != point) point = std::string_view::npos;
  const std::string_view whole = text.substr(0, point);
  const std::optional<char> grouping = AppendWholePart(whole, number.plain);
  if (!grouping) return std::nullopt;
  if (point != std::string_view::npos) {
    const std::string_view fraction = text.substr(point + 1);
    if (!IsDigits(fraction)) return std::nullopt;
    number.plain.append(".").append(fraction);
    number.mark = text[point];
    number.ambiguous = CanLeadGroups(whole) && fraction.size() == 3 && exponent.empty();
  } else if (*grouping == '.' || *grouping == ',') {
    number.mark = *grouping == '.' ? ',' : '.';
  }
  number.plain += exponent;
  return ParseNumber<double>(number.plain) ? std::optional(std::move(number)) : std::nullopt;
}

}  // namespace edgeinfer
