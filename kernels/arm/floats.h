// NEON's float32 vectors. The inner instructions are assembly, because GCC turns the intrinsics that take a lane into
// copies and spills.
#pragma once

#include "kernels/arm/neon.h"

namespace edgeinfer::EI_INSTRUCTION_SET {

struct Floats {
  using Element = float;
  using Vector = float32x4_t;
  static constexpr size_t kLanes = 4;

  static EI_INLINE Vector Load(const float* x) { return vld1q_f32(x); }
  static EI_INLINE Vector LoadPart(const float* x, size_t lanes) { return LoadFirst<Vector>(x, lanes); }
  static EI_INLINE void Store(float* y, Vector v) { vst1q_f32(y, v); }
  static EI_INLINE void StorePart(float* y, Vector v, size_t lanes) { StoreFirst(y, vreinterpretq_u8_f32(v), lanes); }
  static EI_INLINE Vector Splat(float x) { return vdupq_n_f32(x); }
  static EI_INLINE Vector AtLeast(Vector x, Vector low) { return vmaxq_f32(x, low); }
  static EI_INLINE Vector AtMost(Vector x, Vector high) { return vminq_f32(x, high); }
  static EI_INLINE Vector Larger(Vector a, Vector b) { return vmaxq_f32(a, b); }

#ifdef __aarch64__
  // 20 sums, 5 rows and 4 weights take 29 of the 32 registers.
  static constexpr size_t kVectors = 4;
  static constexpr size_t Rows(size_t vectors) { return vectors > 2 ? 5 : 8; }

  static EI_INLINE Vector MultiplyAdd(Vector sum, Vector a, Vector b) {
    asm("fmla %0.4s, %1.4s, %2.4s" : "+w"(sum) : "w"(a), "w"(b));
    return sum;
  }

  template <size_t kLane>
  static EI_INLINE Vector MultiplyLane(Vector sum, Vector weights, Vector row) {
    asm volatile("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(sum) : "w"(weights), "w"(row), "i"(kLane));
    return sum;
  }

  template <size_t kRows, size_t kWidth>
  static EI_INLINE void Accumulate(Vector (&sums)[kRows][kWidth], const float* a, size_t a_stride, const float* b,
                                   size_t depth) {
    AccumulateByLane<Floats>(sums, a, a_stride, b, depth);
  }
#else
  // 8 sums, 4 rows and 4 weights take all 16 registers.
  static constexpr size_t kVectors = 2;
  static constexpr size_t Rows(size_t /*vectors*/) { return 4; }

  static EI_INLINE Vector MultiplyAdd(Vector sum, Vector a, Vector b) {
    asm("vfma.f32 %q0, %q1, %q2" : "+w"(sum) : "w"(a), "w"(b));
    return sum;
  }

  // Rows are in q0 to q3, and weights in q4 to q7.
  // clang-format off
#define EI_VECTOR(v, weights, d0, d1, d2, d3, lane)                          \
  ".if %c[width] > " #v "\n"                                                 \
  EI_ROW(0, "vmla.f32 %q[s0" #v "], " weights ", d" #d0 "[" #lane "]\n")     \
  EI_ROW(1, "vmla.f32 %q[s1" #v "], " weights ", d" #d1 "[" #lane "]\n")     \
  EI_ROW(2, "vmla.f32 %q[s2" #v "], " weights ", d" #d2 "[" #lane "]\n")     \
  EI_ROW(3, "vmla.f32 %q[s3" #v "], " weights ", d" #d3 "[" #lane "]\n") ".endif\n"
#define EI_TWO_STEPS(d0, d1, d2, d3)                                                                \
  ".if %c[width] > 1\n vldmia %[b]!, {d8-d15}\n"                                                    \
  ".else\n vld1.32 {d8-d9}, [%[b]]!\n vld1.32 {d12-d13}, [%[b]]!\n .endif\n"                        \
  EI_VECTOR(0, "q4", d0, d1, d2, d3, 0) EI_VECTOR(1, "q5", d0, d1, d2, d3, 0)                       \
  EI_VECTOR(0, "q6", d0, d1, d2, d3, 1) EI_VECTOR(1, "q7", d0, d1, d2, d3, 1)
  // clang-format on

  template <size_t kRows, size_t kWidth>
  static EI_INLINE void Accumulate(Vector (&sums)[kRows][kWidth], const float* a, size_t a_stride, const float* b,
                                   size_t depth) {
    Vector all[4][2];
    CopyTile(sums, all);
    const float* a1 = a + (kRows > 1 ? a_stride : 0);
    const float* a2 = a1 + (kRows > 2 ? a_stride : 0);
    const float* a3 = a2 + (kRows > 3 ? a_stride : 0);
    // clang-format off
    asm volatile(
        "subs %[depth], %[depth], #4\n blo 2f\n"
        "1:\n"
        EI_ROW(0, "vld1.32 {d0-d1}, [%[a0]]!\n") EI_ROW(1, "vld1.32 {d2-d3}, [%[a1]]!\n")
        EI_ROW(2, "vld1.32 {d4-d5}, [%[a2]]!\n") EI_ROW(3, "vld1.32 {d6-d7}, [%[a3]]!\n")
        EI_TWO_STEPS(0, 2, 4, 6)
        "subs %[depth], %[depth], #4\n"
        EI_TWO_STEPS(1, 3, 5, 7)
        "bhs 1b\n"
        "2: adds %[depth], %[depth], #4\n beq 4f\n"
        "3:\n"
        EI_ROW(0, "vld1.32 {d0[0]}, [%[a0]]!\n") EI_ROW(1, "vld1.32 {d2[0]}, [%[a1]]!\n")
        EI_ROW(2, "vld1.32 {d4[0]}, [%[a2]]!\n") EI_ROW(3, "vld1.32 {d6[0]}, [%[a3]]!\n")
        ".if %c[width] > 1\n vldmia %[b]!, {d8-d11}\n .else\n vldmia %[b]!, {d8-d9}\n .endif\n"
        "subs %[depth], %[depth], #1\n"
        EI_VECTOR(0, "q4", 0, 2, 4, 6, 0) EI_VECTOR(1, "q5", 0, 2, 4, 6, 0)
        "bne 3b\n"
        "4:\n"
        : EI_SUM_OPERANDS(all), [a0] "+r"(a), [a1] "+r"(a1), [a2] "+r"(a2), [a3] "+r"(a3), [b] "+r"(b),
          [depth] "+r"(depth)
        : [rows] "i"(kRows), [width] "i"(kWidth)
        : EI_LOWER_REGISTERS, "cc", "memory");
    // clang-format on
    CopyTile(all, sums);
  }
#endif
};

}  // namespace edgeinfer::EI_INSTRUCTION_SET
