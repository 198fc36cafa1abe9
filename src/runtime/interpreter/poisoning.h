// AddressSanitizer sees an arena as one block. With these, only the tensors of the step in hand can be touched, so
// that an overrun from one tensor into another is reported. In other builds they compile to nothing.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/memory.h"

#if defined(__SANITIZE_ADDRESS__)
#define EI_ADDRESS_SANITIZER 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define EI_ADDRESS_SANITIZER 1
#endif
#endif

#ifdef EI_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace edgeinfer {

#ifdef EI_ADDRESS_SANITIZER
inline constexpr bool kPoisonsArena = true;

inline void SetPoisoned(const std::byte* start, int64_t bytes, bool poisoned) {
  (poisoned ? __asan_poison_memory_region : __asan_unpoison_memory_region)(start, static_cast<size_t>(bytes));
}
#else
inline constexpr bool kPoisonsArena = false;

inline void SetPoisoned(const std::byte* /*start*/, int64_t /*bytes*/, bool /*poisoned*/) {}
#endif

// After each tensor of an arena: what a fast kernel may read past its input, and then a stretch that nothing may.
inline constexpr int64_t kArenaRedzone = kPoisonsArena ? kOverreadBytes + kAlignment : 0;

}  // namespace edgeinfer
