// The int8 GEMM for cores with a dot product, such as the Pi 5's, in a 64-bit or a 32-bit process.
#include "kernels/arm/int8_tile.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

// A round multiplies four bytes of a row by four weights of each column.
struct DotLoop {
  static size_t WeightPosition(size_t round, size_t byte) { return byte / 4 * 16 + 4 * round + byte % 4; }

#ifdef __aarch64__
  template <size_t kRound, size_t kRows, size_t kWidth>
  static EI_INLINE void Round(int32x4_t (&sums)[kRows][kWidth], const int8x16_t (&rows)[kRows],
                              const int8x16_t (&weights)[kWidth]) {
    EI_UNROLL
    for (size_t i = 0; i < kRows * kWidth; ++i) {
      int32x4_t sum = sums[i % kRows][i / kRows];
      const int8x16_t columns = weights[i / kRows];
      const int8x16_t row = rows[i % kRows];
      asm volatile("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(sum) : "w"(columns), "w"(row), "i"(kRound));
      sums[i % kRows][i / kRows] = sum;
    }
  }

  template <size_t kRows, size_t kWidth>
  static EI_INLINE void Accumulate(int32x4_t (&sums)[kRows][kWidth], const int8_t* a, size_t a_stride, const int8_t* b,
                                   size_t steps) {
    AccumulateByRound<DotLoop>(sums, a, a_stride, b, steps);
  }
#else
  // clang-format off
#define EI_DOTS(r, d, lane)                                                  \
  EI_ROW(r, "vsdot.s8 %q[s" #r "0], q4, d" #d "[" #lane "]\n"                \
            EI_COLUMN(1, "vsdot.s8 %q[s" #r "1], q5, d" #d "[" #lane "]\n"))
#define EI_ROUND(d0, d1, d2, d3, lane) \
  EI_LOAD_ROUND EI_DOTS(0, d0, lane) EI_DOTS(1, d1, lane) EI_DOTS(2, d2, lane) EI_DOTS(3, d3, lane)
  // clang-format on

  template <size_t kRows, size_t kWidth>
  static EI_INLINE void Accumulate(int32x4_t (&sums)[kRows][kWidth], const int8_t* a, size_t a_stride, const int8_t* b,
                                   size_t steps) {
    EI_ACCUMULATE_ROUNDS(EI_ROUND(0, 2, 4, 6, 0) EI_ROUND(0, 2, 4, 6, 1) EI_ROUND(1, 3, 5, 7, 0)
                             EI_ROUND(1, 3, 5, 7, 1));
  }
#endif
};

}  // namespace

void UseDotProduct(Tiles& tiles) {
  SetGemm<Int8Tile<DotLoop>>(tiles);
  tiles.weight_position = DotLoop::WeightPosition;
  tiles.gemm_with_lowest_weight = tiles.gemm;
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
