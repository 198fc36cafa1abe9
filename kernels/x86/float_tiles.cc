#include <immintrin.h>

#include "kernels/micro/loops/parts.h"
#include "kernels/micro/tiles/real_tiles.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

// Where an operand is NaN, the maximum and minimum instructions give their second. Multiply-adds are explicit: a
// compiler may fuse a sum in one size of tile and not in another, and results would then depend on the threads.
#ifdef __AVX512F__
struct Vectors {
  using Vector = __m512;
  static constexpr size_t kVectors = 4;
  static constexpr size_t Rows(size_t vectors) { return vectors == kVectors ? 6 : 8; }

  static EI_INLINE __mmask16 First(size_t lanes) { return static_cast<__mmask16>((1U << lanes) - 1); }
  static EI_INLINE Vector Load(const float* x) { return _mm512_loadu_ps(x); }
  static EI_INLINE Vector LoadPart(const float* x, size_t lanes) { return _mm512_maskz_loadu_ps(First(lanes), x); }
  static EI_INLINE void Store(float* y, Vector v) { _mm512_storeu_ps(y, v); }
  static EI_INLINE void StorePart(float* y, Vector v, size_t lanes) { _mm512_mask_storeu_ps(y, First(lanes), v); }
  static EI_INLINE Vector Splat(float x) { return _mm512_set1_ps(x); }
  static EI_INLINE Vector MultiplyAdd(Vector sum, Vector a, Vector b) { return _mm512_fmadd_ps(a, b, sum); }
  // GCC 12 warns of the undefined operand inside the unmasked forms.
  static EI_INLINE Vector AtLeast(Vector x, Vector low) { return _mm512_maskz_max_ps(First(16), low, x); }
  static EI_INLINE Vector AtMost(Vector x, Vector high) { return _mm512_maskz_min_ps(First(16), high, x); }
  static EI_INLINE Vector Larger(Vector a, Vector b) {
    return _mm512_mask_max_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), a, b);
  }
};
#elif defined(__AVX2__)
struct Vectors {
  using Vector = __m256;
  static constexpr size_t kVectors = 2;
  static constexpr size_t Rows(size_t vectors) { return vectors == kVectors ? 6 : 8; }

  static EI_INLINE __m256i First(size_t lanes) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(lanes)), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  }
  static EI_INLINE Vector Load(const float* x) { return _mm256_loadu_ps(x); }
  static EI_INLINE Vector LoadPart(const float* x, size_t lanes) { return _mm256_maskload_ps(x, First(lanes)); }
  static EI_INLINE void Store(float* y, Vector v) { _mm256_storeu_ps(y, v); }
  static EI_INLINE void StorePart(float* y, Vector v, size_t lanes) { _mm256_maskstore_ps(y, First(lanes), v); }
  static EI_INLINE Vector Splat(float x) { return _mm256_set1_ps(x); }
  static EI_INLINE Vector MultiplyAdd(Vector sum, Vector a, Vector b) { return _mm256_fmadd_ps(a, b, sum); }
  static EI_INLINE Vector AtLeast(Vector x, Vector low) { return _mm256_max_ps(low, x); }
  static EI_INLINE Vector AtMost(Vector x, Vector high) { return _mm256_min_ps(high, x); }
  static EI_INLINE Vector Larger(Vector a, Vector b) {
    return _mm256_or_ps(_mm256_max_ps(a, b), _mm256_cmp_ps(a, a, _CMP_UNORD_Q));
  }
};
#else
struct Vectors {
  using Vector = __m128;
  static constexpr size_t kVectors = 2;
  static constexpr size_t Rows(size_t /*vectors*/) { return 4; }

  static EI_INLINE Vector Load(const float* x) { return _mm_loadu_ps(x); }
  static EI_INLINE Vector LoadPart(const float* x, size_t lanes) {
    return _mm_setr_ps(x[0], lanes > 1 ? x[1] : 0, lanes > 2 ? x[2] : 0, 0);
  }
  static EI_INLINE void Store(float* y, Vector v) { _mm_storeu_ps(y, v); }
  static EI_INLINE void StorePart(float* y, Vector v, size_t lanes) {
    y[0] = v[0];
    if (lanes > 1) y[1] = v[1];
    if (lanes > 2) y[2] = v[2];
  }
  static EI_INLINE Vector Splat(float x) { return _mm_set1_ps(x); }
  static EI_INLINE Vector MultiplyAdd(Vector sum, Vector a, Vector b) { return sum + a * b; }
  static EI_INLINE Vector AtLeast(Vector x, Vector low) { return _mm_max_ps(low, x); }
  static EI_INLINE Vector AtMost(Vector x, Vector high) { return _mm_min_ps(high, x); }
  static EI_INLINE Vector Larger(Vector a, Vector b) { return _mm_or_ps(_mm_max_ps(a, b), _mm_cmpunord_ps(a, a)); }
};
#endif

struct Floats : Vectors {
  using Element = float;
  static constexpr size_t kLanes = sizeof(Vector) / sizeof(float);

  template <size_t kRows, size_t kWidth>
  static EI_INLINE void Accumulate(Vector (&sums)[kRows][kWidth], const float* a, size_t a_stride, const float* b,
                                   size_t depth) {
    if (depth == 0) __builtin_unreachable();
#pragma GCC unroll 2
    for (size_t k = 0; k < depth; ++k) {
      Vector weights[kWidth];
      EI_UNROLL
      for (size_t v = 0; v < kWidth; ++v) weights[v] = Load(b + v * kLanes);
      EI_UNROLL
      for (size_t r = 0; r < kRows; ++r) {
        const Vector x = Splat(a[r * a_stride + k]);
        EI_UNROLL
        for (size_t v = 0; v < kWidth; ++v) sums[r][v] = MultiplyAdd(sums[r][v], x, weights[v]);
      }
      b += kWidth * kLanes;
    }
  }
};

constexpr Tiles kFloatTiles = RealTiles<Floats>();

}  // namespace

void AddTiles(Loops& loops) {
  loops.float_tiles = &kFloatTiles;
#ifndef __AVX512F__
  AddInt8Tiles(loops);
#endif
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
