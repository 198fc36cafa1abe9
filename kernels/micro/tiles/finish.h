// How tiles of real sums start and end. Their type `Reals` supplies Element, Vector, kLanes, and Load, LoadPart,
// Store, StorePart, Splat, AtLeast, AtMost and Larger.
#pragma once

#include "kernels/micro/tiles/tiles.h"

// A tile's sums stay in registers only if every loop over them is unrolled and every call is inlined.
#ifdef EI_SANITIZED  // With a check at every access, such a file takes minutes to compile.
#define EI_INLINE inline
#define EI_UNROLL
#else
#define EI_INLINE __attribute__((always_inline)) inline
#define EI_UNROLL _Pragma("GCC unroll 32")
#endif
#define EI_KEEP_LOOP _Pragma("GCC unroll 1")

namespace edgeinfer::EI_INSTRUCTION_SET {

EI_INLINE size_t Fewer(size_t a, size_t b) { return a < b ? a : b; }

// Keeps a product out of the sums that use it. ARM's multiply-add overwrites its sum, which would then need a copy.
template <typename Vector>
EI_INLINE Vector Unfused(Vector product) {
#ifndef __x86_64__
  asm("" : "+w"(product));
#endif
  return product;
}

// The last vector of each row has `last_lanes` elements.
template <typename Reals, size_t kRows, size_t kVectors, typename Use>
EI_INLINE void ReadTile(const typename Reals::Element* x, size_t stride, size_t last_lanes,
                        typename Reals::Vector (&sums)[kRows][kVectors], Use use) {
  EI_UNROLL
  for (size_t r = 0; r < kRows; ++r, x += stride) {
    EI_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      const bool whole = v + 1 < kVectors || __builtin_expect(last_lanes == Reals::kLanes, 1);
      use(sums[r][v], whole ? Reals::Load(x + v * Reals::kLanes) : Reals::LoadPart(x + v * Reals::kLanes, last_lanes));
    }
  }
}

template <typename Vectors, size_t kRows, size_t kVectors>
EI_INLINE void WriteTile(typename Vectors::Element* y, size_t stride, size_t last_lanes,
                         const typename Vectors::Vector (&sums)[kRows][kVectors]) {
  if (__builtin_expect(last_lanes == Vectors::kLanes, 1)) {
    EI_UNROLL
    for (size_t r = 0; r < kRows; ++r, y += stride) {
      EI_UNROLL
      for (size_t v = 0; v < kVectors; ++v) Vectors::Store(y + v * Vectors::kLanes, sums[r][v]);
    }
    return;
  }
  EI_UNROLL
  for (size_t r = 0; r < kRows; ++r, y += stride) {
    EI_UNROLL
    for (size_t v = 0; v + 1 < kVectors; ++v) Vectors::Store(y + v * Vectors::kLanes, sums[r][v]);
    Vectors::StorePart(y + (kVectors - 1) * Vectors::kLanes, sums[r][kVectors - 1], last_lanes);
  }
}

// Each bound costs an instruction per vector, so one that is absent is skipped.
template <typename Reals>
class Clamper {
 public:
  EI_INLINE explicit Clamper(const Finish& finish)
      : has_min_(finish.min > -__builtin_inff()),
        has_max_(finish.max < __builtin_inff()),
        min_(static_cast<typename Reals::Element>(finish.min)),
        max_(static_cast<typename Reals::Element>(finish.max)) {}

  template <size_t kRows, size_t kVectors>
  EI_INLINE void operator()(typename Reals::Vector (&sums)[kRows][kVectors]) const {
    if (has_min_) {
      EI_UNROLL
      for (size_t i = 0; i < kRows * kVectors; ++i)
        sums[i / kVectors][i % kVectors] = Reals::AtLeast(sums[i / kVectors][i % kVectors], Reals::Splat(min_));
    }
    if (has_max_) {
      EI_UNROLL
      for (size_t i = 0; i < kRows * kVectors; ++i)
        sums[i / kVectors][i % kVectors] = Reals::AtMost(sums[i / kVectors][i % kVectors], Reals::Splat(max_));
    }
  }

 private:
  bool has_min_;
  bool has_max_;
  typename Reals::Element min_;
  typename Reals::Element max_;
};

}  // namespace edgeinfer::EI_INSTRUCTION_SET
