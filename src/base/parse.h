// Taking text apart.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace edgeinfer {

// Empty unless all of `text` is one number that T can hold. It does not depend on the locale.
template <typename T>
std::optional<T> ParseNumber(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::string_view Trimmed(std::string_view text);
// Of the ASCII letters.
std::string Lowercase(std::string_view text);
std::vector<std::string_view> Split(std::string_view text, char separator);

}  // namespace edgeinfer
