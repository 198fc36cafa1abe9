#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace edgeinfer {

inline int64_t NumberFromEnvironment(const char* name, int64_t fallback) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoll(text) : fallback;
}

}  // namespace edgeinfer
