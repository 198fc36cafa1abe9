#include "base/flags.h"

#include <algorithm>

#include "base/text.h"

namespace edgeinfer {

size_t ParseChoice(std::string_view text, std::span<const std::string_view> choices) {
  const auto found = std::find(choices.begin(), choices.end(), text);
  if (found == choices.end()) Fail("it must be one of {}", Join(choices, ", "));
  return static_cast<size_t>(found - choices.begin());
}

bool ParseSwitch(std::string_view text) {
  constexpr std::string_view kStates[] = {"false", "true"};
  return ParseChoice(text, kStates) == 1;
}

}  // namespace edgeinfer
