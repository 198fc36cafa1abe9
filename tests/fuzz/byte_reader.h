#pragma once

#include <algorithm>
#include <cstring>

#include "base/file.h"

namespace edgeinfer {

// Takes values from the front of a fuzzer's input, and zeros once that is used up.
class ByteReader {
 public:
  explicit ByteReader(ByteSpan bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }

  ByteSpan TakeBytes(size_t most) {
    const ByteSpan taken = rest_.first(std::min(most, rest_.size()));
    rest_ = rest_.subspan(taken.size());
    return taken;
  }

  template <typename T>
  T Take() {
    T value{};
    const ByteSpan taken = TakeBytes(sizeof value);
    if (!taken.empty()) std::memcpy(&value, taken.data(), taken.size());
    return value;
  }

 private:
  ByteSpan rest_;
};

}  // namespace edgeinfer
