// A string tensor's elements are 32-bit handles, so every operator that only moves elements works on strings too.
// Equal strings share one handle, and handle 0 is the empty string. A string lives while some StringHolder holds it;
// the memory of each string tensor comes with one.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace edgeinfer {

// Any thread may call any method.
class StringHolder {
 public:
  StringHolder() = default;
  StringHolder(const StringHolder&) = delete;
  StringHolder& operator=(const StringHolder&) = delete;
  ~StringHolder();

  uint32_t Intern(std::string_view text);
  // These take handles that another holder still has.
  void Add(uint32_t handle);
  void HoldOnly(std::span<const uint32_t> handles);

 private:
  std::vector<uint32_t> handles_;
};

std::string_view InternedString(uint32_t handle);

}  // namespace edgeinfer
