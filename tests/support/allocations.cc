#include "support/allocations.h"

#include <atomic>
#include <cstdlib>
#include <new>

namespace {
std::atomic<int64_t> count = 0;
}

int64_t edgeinfer::AllocationCount() { return count; }

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names.
extern "C" {
void* __real_malloc(size_t size);
void* __real_calloc(size_t items, size_t size);
void* __real_realloc(void* memory, size_t size);
int __real_posix_memalign(void** memory, size_t alignment, size_t size);

void* __wrap_malloc(size_t size) { return ++count, __real_malloc(size); }
void* __wrap_calloc(size_t items, size_t size) { return ++count, __real_calloc(items, size); }
void* __wrap_realloc(void* memory, size_t size) { return ++count, __real_realloc(memory, size); }
int __wrap_posix_memalign(void** memory, size_t alignment, size_t size) {
  return ++count, __real_posix_memalign(memory, alignment, size);
}
}
// NOLINTEND(bugprone-reserved-identifier)

// A shared libstdc++ calls malloc where the linker cannot redirect it.
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept { return std::malloc(size > 0 ? size : 1); }
void* operator new(size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }
