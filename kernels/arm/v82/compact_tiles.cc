// Products of int8 rows with codes, for cores with a dot product, in a 64-bit or a 32-bit process.
#include <arm_neon.h>

#include "kernels/micro/compact/integer_product.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

struct Dots {
  using V = VectorsOf<16>;
  using Row = int8x16_t;
  static constexpr bool kUnsignedBytes = false;
  static constexpr size_t kWidth = 2;

  static EI_INLINE Row LoadRow(const int8_t* x) { return vld1q_s8(x); }

#ifdef __aarch64__
  static constexpr size_t kRows = 4;
  static constexpr size_t kExactRows = 6;

  template <int kQuad>
  static EI_INLINE int32x4_t Dot(int32x4_t sums, V::Bytes codes, Row row) {
    return vdotq_laneq_s32(sums, reinterpret_cast<int8x16_t>(codes), row, kQuad);
  }
#else
  static constexpr size_t kRows = 2;
  static constexpr size_t kExactRows = 3;

  template <int kQuad>
  static EI_INLINE int32x4_t Dot(int32x4_t sums, V::Bytes codes, Row row) {
    const int8x8_t half = kQuad < 2 ? vget_low_s8(row) : vget_high_s8(row);
    return vdotq_lane_s32(sums, reinterpret_cast<int8x16_t>(codes), half, kQuad % 2);
  }
#endif

  template <size_t kBits>
  static EI_INLINE V::Ints Add(V::Ints sums, const V::Bytes (&codes)[4], Row row) {
    const int32x4_t half = Dot<1>(Dot<0>(reinterpret_cast<int32x4_t>(sums), codes[0], row), codes[1], row);
    return reinterpret_cast<V::Ints>(Dot<3>(Dot<2>(half, codes[2], row), codes[3], row));
  }
};

}  // namespace

const IntegerProducts* DotProducts() { return &CodeProducts<Dots>::kTable; }

}  // namespace edgeinfer::EI_INSTRUCTION_SET
