// Products of int8 rows with codes, for cores without a dot product: every Pi before the 5.
#include <arm_neon.h>

#include "kernels/micro/compact/integer_product.h"
#include "kernels/micro/loops/parts.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

// Half a vector of codes is two columns, so it is multiplied by four values of the row, twice over.
struct Dots {
  using V = VectorsOf<16>;
  static constexpr bool kUnsignedBytes = false;
  static constexpr size_t kRows = 2;
  static constexpr size_t kExactRows = 2;

#ifdef __aarch64__
  static constexpr size_t kWidth = 4;
  using Values = int8x16_t;

  static EI_INLINE Values Repeat(const int32_t* x) { return vreinterpretq_s8_s32(vld1q_dup_s32(x)); }
  static EI_INLINE int8x8_t Low(Values x) { return vget_low_s8(x); }
  static EI_INLINE int16x8_t High(int8x16_t w, Values x) { return vmull_high_s8(w, x); }
  static EI_INLINE int32x4_t Pairs(int32x4_t a, int32x4_t b) { return vpaddq_s32(a, b); }
#else
  static constexpr size_t kWidth = 2;
  using Values = int8x8_t;

  static EI_INLINE Values Repeat(const int32_t* x) { return vreinterpret_s8_s32(vld1_dup_s32(x)); }
  static EI_INLINE int8x8_t Low(Values x) { return x; }
  static EI_INLINE int16x8_t High(int8x16_t w, Values x) { return vmull_s8(vget_high_s8(w), x); }
  static EI_INLINE int32x4_t Pairs(int32x4_t a, int32x4_t b) {
    return vcombine_s32(vpadd_s32(vget_low_s32(a), vget_high_s32(a)), vpadd_s32(vget_low_s32(b), vget_high_s32(b)));
  }
#endif

  struct Row {
    Values quads[4];
  };

  static EI_INLINE Row LoadRow(const int8_t* x) {
    const auto* quads = reinterpret_cast<const int32_t*>(x);
    return {{Repeat(quads), Repeat(quads + 1), Repeat(quads + 2), Repeat(quads + 3)}};
  }

  // For codes of up to 4 bits: eight products of up to 15 x 127 fit 16 bits.
  static EI_INLINE int32x4_t AddSmall(int32x4_t sums, int8x16_t w0, int8x16_t w1, int8x16_t w2, int8x16_t w3, Values x0,
                                      Values x1, Values x2, Values x3) {
#ifdef __aarch64__
    int16x8_t low = vmull_s8(vget_low_s8(w0), Low(x0));
    int16x8_t high = vmull_high_s8(w0, x0);
    const auto add = [&](int8x16_t w, Values x) {
      low = vmlal_s8(low, vget_low_s8(w), Low(x));
      high = vmlal_high_s8(high, w, x);
    };
    add(w1, x1);
    add(w2, x2);
    add(w3, x3);
    return vpadalq_s16(sums, vpaddq_s16(low, high));
#else  // With intrinsics, GCC copies each half of a register before it uses it.
    int16x8_t low;
    int16x8_t high;
    asm("vmull.s8 %q1, %e3, %P7\n vmull.s8 %q2, %f3, %P7\n"
        "vmlal.s8 %q1, %e4, %P8\n vmlal.s8 %q2, %f4, %P8\n"
        "vmlal.s8 %q1, %e5, %P9\n vmlal.s8 %q2, %f5, %P9\n"
        "vmlal.s8 %q1, %e6, %P10\n vmlal.s8 %q2, %f6, %P10\n"
        "vpadd.i16 %e1, %e1, %f1\n vpadd.i16 %f1, %e2, %f2\n"
        "vpadal.s16 %q0, %q1"
        : "+w"(sums), "=&w"(low), "=&w"(high)
        : "w"(w0), "w"(w1), "w"(w2), "w"(w3), "w"(x0), "w"(x1), "w"(x2), "w"(x3));
    return sums;
#endif
  }

  template <size_t kBits>
  static EI_INLINE V::Ints Add(V::Ints sums, const V::Bytes (&codes)[4], const Row& row) {
    const auto w = [&](size_t i) { return reinterpret_cast<int8x16_t>(codes[i]); };
    const Values* x = row.quads;
    if constexpr (kBits < 8) {
      return reinterpret_cast<V::Ints>(
          AddSmall(reinterpret_cast<int32x4_t>(sums), w(0), w(1), w(2), w(3), x[0], x[1], x[2], x[3]));
    }
    int32x4_t low = vpaddlq_s16(vmull_s8(vget_low_s8(w(0)), Low(x[0])));
    int32x4_t high = vpaddlq_s16(High(w(0), x[0]));
    EI_UNROLL
    for (size_t i = 1; i < 4; ++i) {
      low = vpadalq_s16(low, vmull_s8(vget_low_s8(w(i)), Low(x[i])));
      high = vpadalq_s16(high, High(w(i), x[i]));
    }
    return sums + reinterpret_cast<V::Ints>(Pairs(low, high));
  }
};

}  // namespace

void AddIntegerProducts(Loops& loops) { loops.integer_products = &CodeProducts<Dots>::kTable; }

}  // namespace edgeinfer::EI_INSTRUCTION_SET
