// The reduction of one dense row, which normalizations need too.
#pragma once

#include <type_traits>

#ifndef __x86_64__
#include <arm_neon.h>
#endif

#include "kernels/micro/loops/lanes.h"
#include "kernels/micro/loops/loops.h"

namespace edgeinfer::EI_INSTRUCTION_SET {

// The compiler would compare twice and select twice.
template <bool kLarger, typename V>
EI_INLINE V ExtremeOfFloats(V a, V b) {
#ifdef __x86_64__
  // The instruction gives its second operand if either is NaN. Both orders agree otherwise, so their union keeps it.
  const auto extreme = [](V first, V second) __attribute__((always_inline)) {
#ifdef __AVX2__
    V result;
    if constexpr (kLarger) asm("vmaxps %2, %1, %0" : "=v"(result) : "v"(first), "v"(second));
    if constexpr (!kLarger) asm("vminps %2, %1, %0" : "=v"(result) : "v"(first), "v"(second));
#else
    V result = first;
    if constexpr (kLarger) asm("maxps %1, %0" : "+x"(result) : "x"(second));
    if constexpr (!kLarger) asm("minps %1, %0" : "+x"(result) : "x"(second));
#endif
    return reinterpret_cast<Lanes<int32_t, sizeof(V)>>(result);
  };
  return reinterpret_cast<V>(extreme(a, b) | extreme(b, a));
#else
  return kLarger ? vmaxq_f32(a, b) : vminq_f32(a, b);
#endif
}

// Of two elements of type T, or two vectors of them. NaN wins.
template <ReduceLoop kKind, typename T, typename V>
EI_INLINE V Combine(V a, V b) {
  if constexpr (kKind == ReduceLoop::kSum) {
    return a + b;
  } else if constexpr (kKind == ReduceLoop::kProduct) {
    return a * b;
  } else if constexpr (std::is_same_v<T, float> && !std::is_same_v<T, V>) {
    return ExtremeOfFloats<kKind == ReduceLoop::kMax>(a, b);
  } else if constexpr (std::is_floating_point_v<T>) {
    // NOLINTNEXTLINE(misc-redundant-expression)
    return b != b ? b : kKind == ReduceLoop::kMax ? (a < b ? b : a) : (b < a ? b : a);
  } else {
    return kKind == ReduceLoop::kMax ? (a < b ? b : a) : (b < a ? b : a);
  }
}

template <ReduceLoop kKind, typename T, size_t kBytes>
EI_INLINE T Collapse(Lanes<T, kBytes> v) {
  if constexpr (kBytes > kNarrowestBytes) {
    Lanes<T, kBytes / 2> halves[2];
    __builtin_memcpy(halves, &v, sizeof v);
    return Collapse<kKind, T, kBytes / 2>(Combine<kKind, T>(halves[0], halves[1]));
  } else if constexpr (sizeof(T) == 4) {
    v = Combine<kKind, T>(v, __builtin_shufflevector(v, v, 2, 3, 0, 1));
    return Combine<kKind, T>(v, __builtin_shufflevector(v, v, 1, 0, 3, 2))[0];
  } else {
    T result = v[0];
    for (size_t k = 1; k < kBytes / sizeof(T); ++k) result = Combine<kKind, T, T>(result, v[k]);
    return result;
  }
}

// The row fills at least one vector. The lanes are independent partial results, so a long sum also rounds less.
template <ReduceLoop kKind, size_t kBytes, typename T, typename Term>
EI_INLINE T ReduceInVectors(const T* x, size_t length, Term term) {
  using V = Lanes<T, kBytes>;
  constexpr size_t kLanes = kBytes / sizeof(T);
  const auto at = [&](size_t i) __attribute__((always_inline)) { return term(LoadLanes<V>(x + i)); };
  V result = at(0);
  size_t i = kLanes;
  if (kBytes == kWidestBytes && length >= 4 * kLanes) {
    V parts[4] = {result, at(kLanes), at(2 * kLanes), at(3 * kLanes)};
    for (i = 4 * kLanes; i + 4 * kLanes <= length; i += 4 * kLanes) {
      EI_UNROLL
      for (size_t k = 0; k < 4; ++k) parts[k] = Combine<kKind, T>(parts[k], at(i + k * kLanes));
    }
    result = Combine<kKind, T>(Combine<kKind, T>(parts[0], parts[1]), Combine<kKind, T>(parts[2], parts[3]));
  }
  EI_KEEP_LOOP
  for (; i + kLanes <= length; i += kLanes) result = Combine<kKind, T>(result, at(i));
  if (i < length) {
    // The last vector overlaps the one before.
    V last = at(length - kLanes);
    if constexpr (kKind == ReduceLoop::kSum || kKind == ReduceLoop::kProduct) {
      static constexpr T kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
      constexpr T kNeutral = kKind == ReduceLoop::kSum ? 0 : 1;
      last = LoadLanes<V>(kNumbers) < kNumbers[i + kLanes - length] ? V{} + kNeutral : last;
    }
    result = Combine<kKind, T>(result, last);
  }
  return Collapse<kKind, T, kBytes>(result);
}

// Of term(x[i]) for at least one element. `term` must take vectors too.
template <ReduceLoop kKind, typename T, typename Term>
EI_INLINE T ReduceRow(const T* x, size_t length, Term term) {
  if (length * sizeof(T) >= kWidestBytes) return ReduceInVectors<kKind, kWidestBytes>(x, length, term);
  if (length * sizeof(T) >= kNarrowestBytes) return ReduceInVectors<kKind, kNarrowestBytes>(x, length, term);
  if constexpr (std::is_same_v<T, float> && (kKind == ReduceLoop::kMax || kKind == ReduceLoop::kMin)) {
    // Single floats would be compared with branches.
    return Collapse<kKind, T, kNarrowestBytes>(
        term(Lanes<T, kNarrowestBytes>{x[0], x[length / 2], x[length - 1], x[0]}));
  }
  T result = term(x[0]);
  EI_KEEP_LOOP
  for (size_t i = 1; i < length; ++i) result = Combine<kKind, T, T>(result, term(x[i]));
  return result;
}

template <ReduceLoop kKind, typename T>
EI_INLINE T ReduceRow(const T* x, size_t length) {
  return ReduceRow<kKind>(x, length, [](auto v) { return v; });
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
