// Tables of flags, which the command line and the library both read.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/parse.h"

namespace edgeinfer {

struct FlagSyntax {
  const char* name;  // "--top"
  const char* form;  // Of its value, for --help. Empty for a switch, and for one of `choices`.
  const char* description;
  std::span<const std::string_view> choices = {};
  const char* opposite = nullptr;  // The name that turns a switch off.
  bool repeats = false;

  bool is_switch() const { return *form == '\0' && choices.empty(); }
};

template <typename Options>
struct Flag {
  FlagSyntax syntax;
  // The text of a switch is "true" or "false". The caller adds the flag's name to an error.
  void (*set)(Options& options, std::string_view text);
};

template <typename Options>
using Flags = std::span<const Flag<Options>>;

template <typename Number>
Number ParseValue(std::string_view text) {
  const std::optional<Number> number = ParseNumber<Number>(text);
  Require(number.has_value(), "'{}' is not a {}number", text, std::is_integral_v<Number> ? "whole " : "");
  return *number;
}

size_t ParseChoice(std::string_view text, std::span<const std::string_view> choices);
bool ParseSwitch(std::string_view text);

}  // namespace edgeinfer
