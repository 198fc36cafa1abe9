#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace edgeinfer {

inline constexpr size_t kAlignment = 64;
// Vector kernels may read, but not write, this far past a tensor's end.
inline constexpr size_t kOverreadBytes = 64;

// Limits the total of live tensors, arenas and packed weights in this process. Linux may grant more than it has and
// kill the process on first use, so the default, which 0 restores, is what the machine or its cgroup has.
void LimitMemory(int64_t bytes);
int64_t MemoryLimit();
int64_t MemoryInUse();

// Throws OutOfMemory, saying what was needed, unless `size` more bytes fit within the limit.
void RequireMachineCanHold(int64_t size);

// Counts memory that comes from another allocator against the limit. Claiming fails as above.
void ClaimMemory(int64_t size);
void ReturnMemory(int64_t size) noexcept;

// Uninitialized, aligned and padded as above, and counted against the limit while it lives.
std::shared_ptr<std::byte> AllocateBytes(int64_t size);

// Memory that is replaced, without keeping its content, when more is needed.
class GrowingBuffer {
 public:
  void Reserve(int64_t size);
  std::byte* data() const { return memory_.get(); }
  const std::shared_ptr<std::byte>& memory() const { return memory_; }
  int64_t capacity() const { return capacity_; }
  bool Contains(const std::byte* address) const;

 private:
  std::shared_ptr<std::byte> memory_;
  int64_t capacity_ = 0;
};

// Hands freed heap pages back to the system; loading a model frees as much as it keeps.
void ReleaseFreedMemory();

}  // namespace edgeinfer
