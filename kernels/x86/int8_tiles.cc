// Int8 micro-kernels for processors without VNNI.
// AVX-512 has no instruction that moves a sign, so the tiles for AVX2 serve it too.
#ifndef __AVX512F__

#include "kernels/micro/loops/parts.h"
#include "kernels/x86/int8_tile.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

// Multiplies the even bytes, and then the odd ones, as numbers of 16 bits.
struct WideDots {
  using Vector = Sums::Vector;
  static constexpr size_t kRows = 3;

  struct Row {
    EI_INLINE explicit Row(Vector bytes)
        : even(EI_WIDEST(srai_epi16)(EI_WIDEST(slli_epi16)(bytes, 8), 8)), odd(EI_WIDEST(srai_epi16)(bytes, 8)) {}
    Vector even;
    Vector odd;
  };

  // The empty statement keeps GCC from putting the additions off until it runs out of registers.
  static EI_INLINE Vector AddPairs(Vector sums, Vector a, Vector b) {
    sums = EI_WIDEST(add_epi32)(sums, EI_WIDEST(madd_epi16)(a, b));
    asm("" : "+v"(sums));
    return sums;
  }
  static EI_INLINE Vector Add(Vector sums, const Row& row, Vector weights) {
    const Row columns(weights);
    return AddPairs(AddPairs(sums, row.even, columns.even), row.odd, columns.odd);
  }
};

#ifdef __AVX2__
// The instruction that multiplies bytes takes one factor unsigned, and saturates a pair of products at 16 bits. With
// the input's sign moved to the weight, a pair is at most 2 x 128 x 127, which fits. Only -128 cannot take a sign.
struct SignDots : WideDots {
  static constexpr size_t kRows = 4;

  struct Row {
    EI_INLINE explicit Row(Vector bytes) : signs(bytes), sizes(_mm256_abs_epi8(bytes)) {}
    Vector signs;
    Vector sizes;
  };

  static EI_INLINE Vector Add(Vector sums, const Row& row, Vector weights) {
    return AddPairs(sums, _mm256_maddubs_epi16(row.sizes, _mm256_sign_epi8(weights, row.signs)), _mm256_set1_epi16(1));
  }
};

constexpr Tiles kInt8Tiles = [] {
  Tiles tiles = Int8Tiles<SignDots>();
  tiles.gemm_with_lowest_weight = Gemm<Int8Tile<WideDots>>;
  return tiles;
}();
#else
constexpr Tiles kInt8Tiles = Int8Tiles<WideDots>();
#endif

}  // namespace

void AddInt8Tiles(Loops& loops) { loops.int8_tiles = &kInt8Tiles; }

}  // namespace edgeinfer::EI_INSTRUCTION_SET

#endif
