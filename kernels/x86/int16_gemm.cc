#include <immintrin.h>

#include "kernels/micro/loops/int16_tiling.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

// Each 32-bit lane gains the dot product of two pairs of int16.
#if defined(__AVX512F__)
using Vector = __m512i;
Vector Repeat(int32_t pair) { return _mm512_set1_epi32(pair); }
Vector AddProducts(Vector sums, Vector a, Vector b) { return _mm512_add_epi32(sums, _mm512_madd_epi16(a, b)); }
#elif defined(__AVX2__)
using Vector = __m256i;
Vector Repeat(int32_t pair) { return _mm256_set1_epi32(pair); }
Vector AddProducts(Vector sums, Vector a, Vector b) { return _mm256_add_epi32(sums, _mm256_madd_epi16(a, b)); }
#else
using Vector = __m128i;
Vector Repeat(int32_t pair) { return _mm_set1_epi32(pair); }
Vector AddProducts(Vector sums, Vector a, Vector b) { return _mm_add_epi32(sums, _mm_madd_epi16(a, b)); }
#endif

template <typename T>
T Load(const int16_t* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

struct Tile {
  static constexpr size_t kLanes = sizeof(Vector) / sizeof(int32_t);
  static constexpr size_t kRows = kLanes == 16 ? 8 : 4;
  static constexpr size_t kColumns = 2 * kLanes;

  static void Multiply(const int16_t* const* rows, const int16_t* b, size_t depth, int32_t* const* y) {
    Vector left[kRows] = {};
    Vector right[kRows] = {};
    for (size_t k = 0; k < depth; k += 2, b += 2 * kColumns) {
      const auto left_weights = Load<Vector>(b);
      const auto right_weights = Load<Vector>(b + kColumns);
#pragma GCC unroll 8
      for (size_t r = 0; r < kRows; ++r) {
        const Vector a = Repeat(Load<int32_t>(rows[r] + k));
        left[r] = AddProducts(left[r], a, left_weights);
        right[r] = AddProducts(right[r], a, right_weights);
      }
    }
#pragma GCC unroll 8
    for (size_t r = 0; r < kRows; ++r) {
      const Vector results[2] = {left[r], right[r]};
      __builtin_memcpy(y[r], results, sizeof results);
    }
  }
};

}  // namespace

void AddInt16Gemm(Loops& loops) {
  loops.gemm_int16 = TiledGemm<Tile>;
  loops.gemm_panel = Tile::kColumns;
  loops.gemm_interleave = 2;
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
