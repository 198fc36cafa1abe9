#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace edgeinfer {

inline constexpr size_t kAlignment = 64;
// Vector kernels may read, but not write, this far past a tensor's end.
inline constexpr size_t kOverreadBytes = 64;

// Linux may grant more than it has and kill the process on first use, so such a size is refused here.
void RequireMachineCanHold(int64_t size);

// Uninitialized, aligned and padded as above. Fails if the machine cannot hold it.
std::shared_ptr<std::byte> AllocateBytes(int64_t size);

// Memory that is replaced, without keeping its content, when more is needed.
class GrowingBuffer {
 public:
  void Reserve(int64_t size);
  std::byte* data() const { return memory_.get(); }
  const std::shared_ptr<std::byte>& memory() const { return memory_; }
  int64_t capacity() const { return capacity_; }

 private:
  std::shared_ptr<std::byte> memory_;
  int64_t capacity_ = 0;
};

// Hands freed heap pages back to the system; loading a model frees as much as it keeps.
void ReleaseFreedMemory();

}  // namespace edgeinfer
