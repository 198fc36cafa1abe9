#pragma once

#include <cstdint>
#include <exception>

#include "media/byte_stream.h"

namespace edgeinfer {

// A ByteStream for the callbacks of a C library. No exception may pass through one, so it waits for Rethrow().
class CallbackStream {
 public:
  explicit CallbackStream(ByteStream& stream) : stream_(stream) {}

  // Returns less than `count` only at the end. A null `target` discards the bytes.
  uint64_t Read(void* target, uint64_t count) noexcept;
  // Fails for a step back, which a pipe cannot take.
  bool Seek(int64_t offset, bool from_start) noexcept;

  // Whether a read or a seek has met the end.
  bool ended() const { return ended_; }
  void Rethrow() const;

 private:
  ByteStream& stream_;
  int64_t position_ = 0;
  bool ended_ = false;
  std::exception_ptr failure_;
};

}  // namespace edgeinfer
