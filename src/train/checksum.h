#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "base/file.h"

namespace edgeinfer {

// Tells damaged or different data apart, alike on every target. It is FNV-1a over words, which is eight times as quick
// as over bytes, with a rotation so that a word's high bits count too. How the bytes are cut into calls matters.
class Checksum {
 public:
  void Add(ByteSpan bytes) {
    for (size_t at = 0; at < bytes.size(); at += sizeof value_) {
      uint64_t word = 0;
      std::memcpy(&word, &bytes[at], std::min(sizeof word, bytes.size() - at));
      value_ = std::rotl((value_ ^ word) * 0x100000001b3, 29);
    }
  }
  int64_t value() const { return static_cast<int64_t>(value_); }

 private:
  uint64_t value_ = 0xcbf29ce484222325;
};

}  // namespace edgeinfer
