#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"

namespace edgeinfer {

template <typename Range>
std::string Join(const Range& items, std::string_view separator) {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    if (!first) text += separator;
    text += fmt::format("{}", item);
    first = false;
  }
  return text;
}

// "812 B", "14.2 MB".
std::string FormatBytes(int64_t bytes);

// Spells out control characters and invalid UTF-8, so that a name from a model cannot steer the terminal.
// Line breaks are kept.
std::string Printable(std::string_view text);

}  // namespace edgeinfer
