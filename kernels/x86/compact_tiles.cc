// Products of int8 rows with codes, for processors without VNNI.
#include <immintrin.h>

#include "kernels/micro/compact/integer_product.h"
#include "kernels/micro/loops/parts.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

struct Dots {
  static constexpr bool kUnsignedBytes = true;
  static constexpr size_t kRows = 4;
  static constexpr size_t kExactRows = 4;
  static constexpr size_t kWidth = 1;
  using Row = const int8_t*;

  // Hides the address from GCC, which would keep a pointer for each of the row's four parts.
  static EI_INLINE Row LoadRow(const int8_t* x) {
    asm("" : "+r"(x));
    return x;
  }

#ifdef __AVX2__
  using V = VectorsOf<32>;

  // Sums of 16 bits, which codes of up to 4 bits cannot overflow.
  static EI_INLINE __m256i Pairs(const V::Bytes (&codes)[4], Row row, int shift, uint8_t mask) {
    __m256i pairs = _mm256_setzero_si256();
    EI_UNROLL
    for (size_t i = 0; i < 4; ++i) {
      const V::Bytes part = reinterpret_cast<V::Bytes>(reinterpret_cast<V::Words>(codes[i]) >> shift) & mask;
      const __m256i x = _mm256_set1_epi32(V::Load<int32_t>(row + 4 * i));
      pairs = _mm256_add_epi16(pairs, _mm256_maddubs_epi16(reinterpret_cast<__m256i>(part), x));
    }
    return pairs;
  }

  template <size_t kBits>
  static EI_INLINE V::Ints Add(V::Ints sums, const V::Bytes (&codes)[4], Row row) {
    const auto times = [](__m256i pairs, int16_t factor) {
      return reinterpret_cast<V::Ints>(_mm256_madd_epi16(pairs, _mm256_set1_epi16(factor)));
    };
    if constexpr (kBits < 8) return sums + times(Pairs(codes, row, 0, 0xff), 1);
    return sums + times(Pairs(codes, row, 0, 0xf), 1) + times(Pairs(codes, row, 4, 0xf), 16);
  }
#else
  using V = VectorsOf<16>;

  template <size_t kBits>
  static EI_INLINE V::Ints Add(V::Ints sums, const V::Bytes (&codes)[4], Row row) {
    EI_UNROLL
    for (size_t i = 0; i < 4; ++i) {
      const auto w = reinterpret_cast<__m128i>(codes[i]);
      const __m128i x = _mm_set1_epi32(V::Load<int32_t>(row + 4 * i));
      const __m128i even =
          _mm_madd_epi16(_mm_and_si128(w, _mm_set1_epi16(0xff)), _mm_srai_epi16(_mm_slli_epi16(x, 8), 8));
      const __m128i odd = _mm_madd_epi16(_mm_srli_epi16(w, 8), _mm_srai_epi16(x, 8));
      sums += reinterpret_cast<V::Ints>(_mm_add_epi32(even, odd));
    }
    return sums;
  }
#endif
};

}  // namespace

void AddIntegerProducts(Loops& loops) { loops.integer_products = &CodeProducts<Dots>::kTable; }

}  // namespace edgeinfer::EI_INSTRUCTION_SET
