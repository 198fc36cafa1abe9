#include "base/memory.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <limits>

#include "base/machine_memory.h"
#include "base/text.h"

namespace edgeinfer {
namespace {

// Half the address space, so that offsets fit ptrdiff_t and padding cannot wrap.
constexpr int64_t kLargestBlock = std::numeric_limits<ptrdiff_t>::max() - static_cast<int64_t>(2 * kOverreadBytes);
constexpr bool kIs32Bit = sizeof(void*) == 4;

std::atomic<int64_t> chosen_limit = 0;
std::atomic<int64_t> in_use = 0;

[[noreturn]] void Refuse(int64_t size, int64_t used, const std::string& obstacle) {
  const std::string besides = used >= 1000 ? fmt::format(" beside the {} in use", FormatBytes(used)) : "";
  throw OutOfMemory(fmt::format("needs {} of memory{}, {}", FormatBytes(size), besides, obstacle));
}

void RequireRoom(int64_t size, int64_t used) {
  Require(size >= 0, "size {} is negative", size);
  const int64_t limit = MemoryLimit();
  if (kIs32Bit && size > kLargestBlock) {
    Refuse(size, used, "which is too large for a 32-bit process; use a smaller model or input, or the aarch64 build");
  }
  if (size <= std::min(limit - used, kLargestBlock)) return;
  if (chosen_limit == 0) {
    Refuse(size, used, fmt::format("but this machine allows {}; use a smaller model or input", FormatBytes(limit)));
  }
  Refuse(size, used,
         fmt::format("but the limit is {}; raise --max-memory, or use a smaller model or input", FormatBytes(limit)));
}

constexpr size_t kHugePage = 2 << 20;

// A fault per page is most of the time that loading a model takes. A kernel that lacks either advice ignores it.
void MapAhead(std::byte* memory, size_t bytes) {
  constexpr size_t kWorthACall = 64 << 10;
  constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, of Linux 5.14.
  if (bytes < kWorthACall) return;
  static const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t skipped = (page - reinterpret_cast<uintptr_t>(memory) % page) % page;
  // Memory that malloc has used before, as for each frame of a video, has its pages already.
  unsigned char resident = 0;
  if (mincore(memory + skipped + (bytes - skipped) / page / 2 * page, 1, &resident) == 0 && (resident & 1) != 0) return;
  if (skipped == 0 && bytes >= kHugePage) madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  madvise(memory + skipped, (bytes - skipped) / page * page, kPopulateWrite);
}

}  // namespace

void LimitMemory(int64_t bytes) {
  Require(bytes >= 0, "the memory limit {} is negative", bytes);
  chosen_limit = bytes;
}

int64_t MemoryLimit() {
  if (const int64_t chosen = chosen_limit; chosen > 0) return chosen;
  static const int64_t machine = MachineMemory();
  return machine;
}

int64_t MemoryInUse() { return in_use; }

void RequireMachineCanHold(int64_t size) { RequireRoom(size, in_use); }

void ClaimMemory(int64_t size) {
  int64_t used = in_use;
  do {
    RequireRoom(size, used);
  } while (!in_use.compare_exchange_weak(used, used + size));
}

void ReturnMemory(int64_t size) noexcept { in_use -= size; }

std::shared_ptr<std::byte> AllocateBytes(int64_t size) {
  ClaimMemory(size);
  const auto bytes = static_cast<size_t>(size);
  void* memory = nullptr;
  if (posix_memalign(&memory, !kIs32Bit && bytes >= kHugePage ? kHugePage : kAlignment, bytes + kOverreadBytes) != 0) {
    ReturnMemory(size);
    Refuse(size, in_use,
           kIs32Bit ? "but the system refused it; a 32-bit process has under 3 GB in all, so try the aarch64 build"
                    : "but the system refused it; close other programs, or use a smaller model or input");
  }
  MapAhead(static_cast<std::byte*>(memory), bytes);
  std::memset(static_cast<std::byte*>(memory) + bytes, 0, kOverreadBytes);
  const auto release = [size](std::byte* block) {
    std::free(block);
    ReturnMemory(size);
  };
  return {static_cast<std::byte*>(memory), release};
}

void GrowingBuffer::Reserve(int64_t size) {
  if (memory_ && size <= capacity_) return;
  memory_.reset();
  capacity_ = 0;
  memory_ = AllocateBytes(size);
  capacity_ = size;
}

bool GrowingBuffer::Contains(const std::byte* address) const {
  return !std::less<>()(address, data()) && std::less<>()(address, data() + capacity_);
}

void ReleaseFreedMemory() { malloc_trim(0); }

}  // namespace edgeinfer
