#include <arm_neon.h>

#include "kernels/micro/loops/int16_tiling.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

// The accumulators take 8 of ARMv7's 16 vector registers, and 16 of AArch64's 32.
struct Tile {
  static constexpr size_t kRows = 4;
  static constexpr size_t kColumns = sizeof(void*) == 8 ? 16 : 8;
  static constexpr size_t kHalves = kColumns / 8;

  using Sums = int32x4_t[kRows][2 * kHalves];

  template <int kLane>
  __attribute__((always_inline)) static inline void Step(const int16x4_t (&a)[kRows], const int16_t* b, Sums& sums) {
#pragma GCC unroll 2
    for (size_t half = 0; half < kHalves; ++half) {
      const int16x8_t weights = vld1q_s16(b + kLane * kColumns + half * 8);
#pragma GCC unroll 4
      for (size_t r = 0; r < kRows; ++r) {
        sums[r][2 * half] = vmlal_lane_s16(sums[r][2 * half], vget_low_s16(weights), a[r], kLane);
        sums[r][2 * half + 1] = vmlal_lane_s16(sums[r][2 * half + 1], vget_high_s16(weights), a[r], kLane);
      }
    }
  }

  static void Multiply(const int16_t* const* rows, const int16_t* b, size_t depth, int32_t* const* y) {
    Sums sums = {};
    for (size_t k = 0; k < depth; k += kGemmDepthStep, b += kGemmDepthStep * kColumns) {
      const int16x4_t a[kRows] = {vld1_s16(rows[0] + k), vld1_s16(rows[1] + k), vld1_s16(rows[2] + k),
                                  vld1_s16(rows[3] + k)};
      Step<0>(a, b, sums);
      Step<1>(a, b, sums);
      Step<2>(a, b, sums);
      Step<3>(a, b, sums);
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < kRows * 2 * kHalves; ++i)
      vst1q_s32(y[i / (2 * kHalves)] + i % (2 * kHalves) * 4, sums[i / (2 * kHalves)][i % (2 * kHalves)]);
  }
};

}  // namespace

void AddInt16Gemm(Loops& loops) {
  loops.gemm_int16 = TiledGemm<Tile>;
  loops.gemm_panel = Tile::kColumns;
  loops.gemm_interleave = 1;
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
