// The int8 GEMM tile around its inner loop, which differs between cores with and without a dot product.
#pragma once

#include "kernels/arm/neon.h"
#include "kernels/micro/tiles/gemm.h"

namespace edgeinfer::EI_INSTRUCTION_SET {

class Requantizer {
 public:
  EI_INLINE explicit Requantizer(const Finish& finish) : zero_point_(finish.zero_point) {}

  EI_INLINE int16x8_t operator()(int32x4_t low, float32x4_t low_scales, int32x4_t high, float32x4_t high_scales) const {
#ifdef __aarch64__
    const auto round = [](int32x4_t sums, float32x4_t scales) { return vcvtnq_s32_f32(vcvtq_f32_s32(sums) * scales); };
    return vqaddq_s16(vqmovn_high_s32(vqmovn_s32(round(low, low_scales)), round(high, high_scales)),
                      vdupq_n_s16(static_cast<int16_t>(zero_point_)));
#else
    // ARMv7 cannot round as it converts. Adding 1.5 * 2^23 leaves the rounded value in the low bits, and a value too
    // large for that still saturates the right way.
    const auto round = [this](int32x4_t sums, float32x4_t scales) {
      float32x4_t biased = vdupq_n_f32(0x1.8p23F);
      asm("vmla.f32 %q0, %q1, %q2" : "+w"(biased) : "w"(vcvtq_f32_s32(sums)), "w"(scales));
      return vqmovn_s32(vqsubq_s32(vreinterpretq_s32_f32(biased), vdupq_n_s32(0x4b400000 - zero_point_)));
    };
    return vcombine_s16(round(low, low_scales), round(high, high_scales));
#endif
  }

 private:
  int32_t zero_point_;
};

struct Sums {
  using Element = int32_t;
  using Vector = int32x4_t;
  static constexpr size_t kLanes = 4;

  static EI_INLINE void Store(int32_t* y, Vector v) { vst1q_s32(y, v); }
  static EI_INLINE void StorePart(int32_t* y, Vector v, size_t lanes) { StoreFirst(y, vreinterpretq_u8_s32(v), lanes); }
};

// Loop::Accumulate(sums, a, a_stride, b, steps) adds `steps` steps of 16 in depth. It reads past the end of a row of
// `a`, where the weights are zero.
template <typename Loop>
struct Int8Tile {
  using Element = int8_t;
  static constexpr size_t kLanes = 4;
  static constexpr size_t kVectors = sizeof(void*) == 8 ? 4 : 2;
  static constexpr size_t Rows(size_t /*vectors*/) { return 4; }

  template <size_t kRows, size_t kWidth>
  __attribute__((noinline)) static void Run(const GemmJob& job, size_t row, size_t column, size_t count) {
    const size_t columns = Fewer(job.columns - column, kWidth * kLanes);
    const size_t a_stride = job.a_stride;
    const size_t y_stride = job.y_stride;
    const size_t steps = job.panel_depth / kInt8DepthStep;
    const auto* a = static_cast<const int8_t*>(job.a) + row * a_stride;
    const auto* b = static_cast<const int8_t*>(job.b) + column * job.panel_depth;
    const auto* bias = static_cast<const int32_t*>(job.bias) + column;
    const float* scales = job.finish.scales;
    auto* y = static_cast<int8_t*>(job.y) + row * y_stride + column;
    const Requantizer requantize(job.finish);
    for (; count > 0; --count, row += kRows, a += kRows * a_stride) {
      int32x4_t sums[kRows][kWidth];
      EI_UNROLL
      for (size_t i = 0; i < kRows * kWidth; ++i) sums[i / kWidth][i % kWidth] = vld1q_s32(bias + i % kWidth * kLanes);
      Loop::Accumulate(sums, a, a_stride, b, steps);
      if (scales == nullptr) {
        WriteTile<Sums>(static_cast<int32_t*>(job.y) + row * y_stride + column, y_stride,
                        columns - (kWidth - 1) * kLanes, sums);
        continue;
      }
      float32x4_t factors[kWidth];
      EI_UNROLL
      for (size_t v = 0; v < kWidth; ++v) factors[v] = vld1q_f32(scales + column + v * kLanes);
      int8x16_t results[kRows];
      EI_UNROLL
      for (size_t r = 0; r < kRows; ++r) {
        const auto pair = [&](size_t v) {
          const size_t next = Fewer(v + 1, kWidth - 1);
          return vqmovn_s16(requantize(sums[r][v], factors[v], sums[r][next], factors[next]));
        };
        results[r] = vcombine_s8(pair(0), kWidth > 2 ? pair(Fewer(2, kWidth - 1)) : vdup_n_s8(0));
      }
      if (kWidth == 4 && columns == 16) {
        EI_UNROLL
        for (size_t r = 0; r < kRows; ++r, y += y_stride) vst1q_s8(y, results[r]);
      } else if (kWidth == 2 && columns == 8) {
        EI_UNROLL
        for (size_t r = 0; r < kRows; ++r, y += y_stride) vst1_s8(y, vget_low_s8(results[r]));
      } else {
        EI_UNROLL
        for (size_t r = 0; r < kRows; ++r, y += y_stride) StoreFirst(y, vreinterpretq_u8_s8(results[r]), columns);
      }
    }
  }
};

#ifdef __aarch64__
// Loop::Round<round>(sums, rows, weights) is a quarter of a step.
template <typename Loop, size_t kRound, size_t kRows, size_t kWidth>
EI_INLINE void RunRounds(int32x4_t (&sums)[kRows][kWidth], int8x16_t (&rows)[kRows], const int8_t*& b) {
  int8x16_t weights[kWidth];
  LoadVectors(b, weights);
  b = Advanced(b, 16 * kWidth);
  Loop::template Round<kRound>(sums, rows, weights);
  if constexpr (kRound < 3) RunRounds<Loop, kRound + 1>(sums, rows, b);
}

template <typename Loop, size_t kRows, size_t kWidth>
EI_INLINE void AccumulateByRound(int32x4_t (&sums)[kRows][kWidth], const int8_t* a, size_t a_stride, const int8_t* b,
                                 size_t steps) {
  if (steps == 0) __builtin_unreachable();
  EI_KEEP_LOOP
  for (size_t k = 0; k != steps * kInt8DepthStep; k += kInt8DepthStep) {
    int8x16_t rows[kRows];
    EI_UNROLL
    for (size_t r = 0; r < kRows; ++r) rows[r] = vld1q_s8(a + r * a_stride + k);
    RunRounds<Loop, 0>(sums, rows, b);
  }
}
#else
// The rows of a step are in q0 to q3 for `rounds`, which may change them and q4 to q7.
// clang-format off
#define EI_ACCUMULATE_ROUNDS(rounds)                                                                             \
  int32x4_t all[4][2];                                                                                           \
  CopyTile(sums, all);                                                                                           \
  const int8_t* a1 = a + (kRows > 1 ? a_stride : 0);                                                             \
  const int8_t* a2 = a1 + (kRows > 2 ? a_stride : 0);                                                            \
  const int8_t* a3 = a2 + (kRows > 3 ? a_stride : 0);                                                            \
  asm volatile(                                                                                                  \
      "1:\n"                                                                                                     \
      EI_ROW(0, "vld1.8 {d0-d1}, [%[a0]]!\n") EI_ROW(1, "vld1.8 {d2-d3}, [%[a1]]!\n")                            \
      EI_ROW(2, "vld1.8 {d4-d5}, [%[a2]]!\n") EI_ROW(3, "vld1.8 {d6-d7}, [%[a3]]!\n")                            \
      "subs %[steps], %[steps], #1\n"                                                                            \
      rounds                                                                                                     \
      "bne 1b\n"                                                                                                 \
      : EI_SUM_OPERANDS(all), [a0] "+r"(a), [a1] "+r"(a1), [a2] "+r"(a2), [a3] "+r"(a3), [b] "+r"(b),            \
        [steps] "+r"(steps)                                                                                      \
      : [rows] "i"(kRows), [width] "i"(kWidth)                                                                   \
      : EI_LOWER_REGISTERS, "cc", "memory");                                                                     \
  CopyTile(all, sums)
// Into q4, and q5 if there is a second column.
#define EI_LOAD_ROUND ".if %c[width] > 1\n vld1.8 {d8-d11}, [%[b]]!\n .else\n vld1.8 {d8-d9}, [%[b]]!\n .endif\n"
// clang-format on
#endif

}  // namespace edgeinfer::EI_INSTRUCTION_SET
