// Numbers as spreadsheets write them, in any country's way.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace edgeinfer {

struct WrittenNumber {
  // As C spells it, without grouping, and with an ambiguous mark as the decimal point.
  std::string plain;
  // The decimal mark that the text shows, or implies by grouping with the other one: '.', ',' or none.
  char mark = '\0';
  // In "1,234" and "1.234" the mark may also separate thousands.
  bool ambiguous = false;
};

// Also takes "true", "false", "nan" and "inf", in any letter case.
std::optional<WrittenNumber> ParseWrittenNumber(std::string_view text);

}  // namespace edgeinfer
