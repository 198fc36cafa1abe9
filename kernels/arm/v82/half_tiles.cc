// Float16 micro-kernels, for a 64-bit process on cores such as the Pi 5's.
#include "kernels/arm/neon.h"
#include "kernels/micro/tiles/real_tiles.h"

namespace edgeinfer::EI_INSTRUCTION_SET {

#ifdef __aarch64__
namespace {

struct Halves {
  using Element = float16_t;
  using Vector = float16x8_t;
  static constexpr size_t kLanes = 8;
  static constexpr size_t kVectors = 4;
  static constexpr size_t Rows(size_t vectors) { return vectors > 2 ? 5 : 8; }

  static EI_INLINE Vector Load(const Element* x) { return vld1q_f16(x); }
  static EI_INLINE Vector LoadPart(const Element* x, size_t lanes) { return LoadFirst<Vector>(x, lanes); }
  static EI_INLINE void Store(Element* y, Vector v) { vst1q_f16(y, v); }
  static EI_INLINE void StorePart(Element* y, Vector v, size_t lanes) { StoreFirst(y, vreinterpretq_u8_f16(v), lanes); }
  static EI_INLINE Vector Splat(float x) { return vdupq_n_f16(static_cast<Element>(x)); }
  static EI_INLINE Vector AtLeast(Vector x, Vector low) { return vmaxq_f16(x, low); }
  static EI_INLINE Vector AtMost(Vector x, Vector high) { return vminq_f16(x, high); }
  static EI_INLINE Vector Larger(Vector a, Vector b) { return vmaxq_f16(a, b); }
  static EI_INLINE Vector MultiplyAdd(Vector sum, Vector a, Vector b) {
    asm("fmla %0.8h, %1.8h, %2.8h" : "+w"(sum) : "w"(a), "w"(b));
    return sum;
  }

  // Only the lower 16 registers can give a lane of this size.
  template <size_t kLane>
  static EI_INLINE Vector MultiplyLane(Vector sum, Vector weights, Vector row) {
    asm volatile("fmla %0.8h, %1.8h, %2.h[%3]" : "+w"(sum) : "w"(weights), "x"(row), "i"(kLane));
    return sum;
  }

  template <size_t kRows, size_t kWidth>
  static EI_INLINE void Accumulate(Vector (&sums)[kRows][kWidth], const Element* a, size_t a_stride, const Element* b,
                                   size_t depth) {
    AccumulateByLane<Halves>(sums, a, a_stride, b, depth);
  }
};

void FromFloat(const float* x, void* to, size_t count) {
  auto* y = static_cast<float16_t*>(to);
  size_t i = 0;
  for (; i + 8 <= count; i += 8)
    vst1q_f16(y + i, vcvt_high_f16_f32(vcvt_f16_f32(vld1q_f32(x + i)), vld1q_f32(x + i + 4)));
  for (; i < count; ++i) y[i] = static_cast<float16_t>(x[i]);
}

void ToFloat(const void* from, float* y, size_t count) {
  const auto* x = static_cast<const float16_t*>(from);
  size_t i = 0;
  for (; i + 8 <= count; i += 8) {
    const float16x8_t halves = vld1q_f16(x + i);
    vst1q_f32(y + i, vcvt_f32_f16(vget_low_f16(halves)));
    vst1q_f32(y + i + 4, vcvt_high_f32_f16(halves));
  }
  for (; i < count; ++i) y[i] = x[i];
}

constexpr Tiles kHalfTiles = [] {
  Tiles tiles = RealTiles<Halves>();
  tiles.from_float = FromFloat;
  tiles.to_float = ToFloat;
  return tiles;
}();

}  // namespace

const Tiles* HalfTiles() { return &kHalfTiles; }
#else
const Tiles* HalfTiles() { return nullptr; }
#endif

}  // namespace edgeinfer::EI_INSTRUCTION_SET
