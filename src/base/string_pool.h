// A string tensor holds 32-bit handles, so every operator that only moves elements works on strings too.
// Equal strings share one handle, which lasts as long as the process. Handle 0 is the empty string.
#pragma once

#include <cstdint>
#include <string_view>

namespace edgeinfer {

uint32_t InternString(std::string_view text);
std::string_view InternedString(uint32_t handle);

}  // namespace edgeinfer
