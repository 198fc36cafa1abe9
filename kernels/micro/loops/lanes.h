// Vectors of any element type, for loops that the compiler would not vectorize, or whose rows are too short for the
// code that it puts around them. Arithmetic, comparisons and `?:` work on a vector as on one element.
#pragma once

#include "kernels/micro/compact/vectors.h"

namespace edgeinfer::EI_INSTRUCTION_SET {

inline constexpr size_t kWidestBytes = sizeof(NativeVectors::Floats);
inline constexpr size_t kNarrowestBytes = 16;

template <typename T, size_t kBytes>
struct LanesOf {
  typedef T Type __attribute__((vector_size(kBytes)));  // NOLINT(modernize-use-using): GCC needs this form.
};

template <typename T, size_t kBytes = kWidestBytes>
using Lanes = typename LanesOf<T, kBytes>::Type;

template <typename V, typename T>
inline constexpr size_t kLanesIn = sizeof(V) / sizeof(T);  // NOLINT(bugprone-sizeof-expression): V may be T.

// `V` may also be `T` itself.
template <typename V, typename T>
EI_INLINE V LoadLanes(const T* x) {
  V v;
  __builtin_memcpy(&v, __builtin_assume_aligned(x, alignof(T)), sizeof v);
  return v;
}

template <typename V, typename T>
EI_INLINE void StoreLanes(T* y, V v) {
  __builtin_memcpy(__builtin_assume_aligned(y, alignof(T)), &v, sizeof v);
}

// Calls body(zero, i) on pieces of [first, length): the widest vectors, then narrow ones, then single elements. `zero`
// has the piece's type.
template <typename T, typename Body>
EI_INLINE void ForLanes(size_t first, size_t length, Body body) {
  size_t i = first;
  for (; i + kWidestBytes / sizeof(T) <= length; i += kWidestBytes / sizeof(T)) body(Lanes<T>{}, i);
  if constexpr (kWidestBytes > kNarrowestBytes) {
    EI_KEEP_LOOP
    for (; i + kNarrowestBytes / sizeof(T) <= length; i += kNarrowestBytes / sizeof(T))
      body(Lanes<T, kNarrowestBytes>{}, i);
  }
  EI_KEEP_LOOP
  for (; i < length; ++i) {
    asm("" : "+r"(i));  // Or the compiler would vectorize these few too.
    body(T{}, i);
  }
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
