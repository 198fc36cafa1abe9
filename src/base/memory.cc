#include "base/memory.h"

#include <malloc.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "base/checked.h"
#include "base/text.h"

namespace edgeinfer {

void RequireMachineCanHold(int64_t size) {
  static const int64_t physical = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  if (physical > 0 && size > physical) {
    Fail("needs {} of memory, but this machine has {}", FormatBytes(size), FormatBytes(physical));
  }
}

std::shared_ptr<std::byte> AllocateBytes(int64_t size) {
  RequireMachineCanHold(size);
  const size_t bytes = ToSize(size);
  void* memory = nullptr;
  if (posix_memalign(&memory, kAlignment, bytes + kOverreadBytes) != 0) {
    Fail("out of memory: cannot allocate {}", FormatBytes(size));
  }
  std::memset(static_cast<std::byte*>(memory) + bytes, 0, kOverreadBytes);
  return {static_cast<std::byte*>(memory), std::free};
}

void GrowingBuffer::Reserve(int64_t size) {
  if (memory_ && size <= capacity_) return;
  memory_.reset();
  capacity_ = 0;
  memory_ = AllocateBytes(size);
  capacity_ = size;
}

void ReleaseFreedMemory() { malloc_trim(0); }

}  // namespace edgeinfer
