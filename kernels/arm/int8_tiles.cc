// Int8 micro-kernels for cores without a dot product.
#include "kernels/arm/int8_tile.h"
#include "kernels/micro/loops/parts.h"
#include "kernels/micro/tiles/depthwise.h"
#include "kernels/micro/tiles/pixelwise.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

// Two products of int8 fit int16 unless a weight is -128, so three instructions do 16 of them: multiply the low
// halves, multiply and add the high halves, and add neighbours into the sums. Each pair of a row thus meets one column,
// and the row is rotated by a pair between rounds until it has met all four.
// With kAnyWeight, a fourth instruction adds the low halves by themselves.
template <bool kAnyWeight>
struct PairLoop {
  static size_t WeightPosition(size_t round, size_t byte) { return byte % 8 / 2 * 16 + (byte + 2 * round) % 16; }

#ifdef __aarch64__
  // Being volatile keeps these in the order that Round() gives them.
  static EI_INLINE int16x8_t MultiplyLow(int8x16_t a, int8x16_t b) {
    int16x8_t products;
    asm volatile("smull %0.8h, %1.8b, %2.8b" : "=w"(products) : "w"(a), "w"(b));
    return products;
  }
  static EI_INLINE int16x8_t AddHigh(int16x8_t products, int8x16_t a, int8x16_t b) {
    asm volatile("smlal2 %0.8h, %1.16b, %2.16b" : "+w"(products) : "w"(a), "w"(b));
    return products;
  }
  static EI_INLINE int32x4_t AddPairs(int32x4_t sums, int16x8_t products) {
    asm volatile("sadalp %0.4s, %1.8h" : "+w"(sums) : "w"(products));
    return sums;
  }

  template <size_t kRound, size_t kRows, size_t kWidth>
  static EI_INLINE void Round(int32x4_t (&sums)[kRows][kWidth], int8x16_t (&rows)[kRows],
                              const int8x16_t (&weights)[kWidth]) {
    // The same instruction for every column in turn, so that none waits for the one before.
    EI_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      int16x8_t products[kWidth];
      EI_UNROLL
      for (size_t v = 0; v < kWidth; ++v) products[v] = MultiplyLow(weights[v], rows[r]);
      EI_UNROLL
      for (size_t v = 0; v < kWidth; ++v) {
        if (kAnyWeight) sums[r][v] = AddPairs(sums[r][v], products[v]);
        products[v] = kAnyWeight ? vmull_high_s8(weights[v], rows[r]) : AddHigh(products[v], weights[v], rows[r]);
      }
      if (kRound < 3) rows[r] = vextq_s8(rows[r], rows[r], 2);
      EI_UNROLL
      for (size_t v = 0; v < kWidth; ++v) sums[r][v] = AddPairs(sums[r][v], products[v]);
    }
  }

  template <size_t kRows, size_t kWidth>
  static EI_INLINE void Accumulate(int32x4_t (&sums)[kRows][kWidth], const int8_t* a, size_t a_stride, const int8_t* b,
                                   size_t steps) {
    AccumulateByRound<PairLoop>(sums, a, a_stride, b, steps);
  }
#else
  // clang-format off
#define EI_ADD_PAIRS(r) "vpadal.s16 %q[s" #r "0], q6\n" EI_COLUMN(1, "vpadal.s16 %q[s" #r "1], q7\n")
#define EI_HALVES(op, w0, w1, row) op " q6, " w0 ", d" #row "\n" EI_COLUMN(1, op " q7, " w1 ", d" #row "\n")
#define EI_PAIRS(r, low, high, rotate, apart)                                                             \
  EI_ROW(r, EI_HALVES("vmull.s8", "d8", "d10", low)                                                       \
            ".if " #apart "\n" EI_ADD_PAIRS(r) EI_HALVES("vmull.s8", "d9", "d11", high)                   \
            ".else\n" EI_HALVES("vmlal.s8", "d9", "d11", high) ".endif\n"                                 \
            ".if " #rotate "\n vext.8 q" #r ", q" #r ", q" #r ", #2\n .endif\n" EI_ADD_PAIRS(r))
#define EI_ROUND(rotate, apart)                                                                           \
  EI_LOAD_ROUND EI_PAIRS(0, 0, 1, rotate, apart) EI_PAIRS(1, 2, 3, rotate, apart)                         \
                EI_PAIRS(2, 4, 5, rotate, apart) EI_PAIRS(3, 6, 7, rotate, apart)
  // clang-format on

  template <size_t kRows, size_t kWidth>
  static EI_INLINE void Accumulate(int32x4_t (&sums)[kRows][kWidth], const int8_t* a, size_t a_stride, const int8_t* b,
                                   size_t steps) {
    if constexpr (kAnyWeight) {
      EI_ACCUMULATE_ROUNDS(EI_ROUND(1, 1) EI_ROUND(1, 1) EI_ROUND(1, 1) EI_ROUND(0, 1));
    } else {
      EI_ACCUMULATE_ROUNDS(EI_ROUND(1, 0) EI_ROUND(1, 0) EI_ROUND(1, 0) EI_ROUND(0, 0));
    }
  }
#endif
};

// An input is widened once, less its zero point, for all the taps that read it. Padding then adds nothing.
class Int8Taps {
 public:
  using Element = int8_t;
  using Weight = int16_t;
  using Factor = int16x8_t;
  struct Sum {
    int32x4_t low;
    int32x4_t high;
  };
  static constexpr size_t kLanes = 8;
  static constexpr size_t kOutputs = sizeof(void*) == 8 ? 7 : 4;

  EI_INLINE explicit Int8Taps(const DepthwiseJob& job)
      : zero_point_(vdup_n_s8(static_cast<int8_t>(job.input_zero_point))),
        bias_(static_cast<const int32_t*>(job.bias)),
        scales_(job.finish.scales),
        requantize_(job.finish) {}

  EI_INLINE Sum Start(size_t channel) const { return {vld1q_s32(bias_ + channel), vld1q_s32(bias_ + channel + 4)}; }
  EI_INLINE Factor LoadInput(const int8_t* x) const { return vsubl_s8(vld1_s8(x), zero_point_); }
  static EI_INLINE Factor LoadWeight(const Weight* w) { return vld1q_s16(w); }
  static EI_INLINE Sum MultiplyAdd(Sum sum, Factor x, Factor w) {
    int32x4_t low = sum.low;
    int32x4_t high = sum.high;
#ifdef __aarch64__
    asm("smlal %0.4s, %1.4h, %2.4h" : "+w"(low) : "w"(x), "w"(w));
    asm("smlal2 %0.4s, %1.8h, %2.8h" : "+w"(high) : "w"(x), "w"(w));
#else
    asm("vmlal.s16 %q0, %e1, %e2" : "+w"(low) : "w"(x), "w"(w));
    asm("vmlal.s16 %q0, %f1, %f2" : "+w"(high) : "w"(x), "w"(w));
#endif
    return {low, high};
  }

  template <size_t kCount>
  EI_INLINE void Write(int8_t* y, size_t stride, size_t channel, size_t lanes, const Sum (&sums)[kCount][1]) const {
    const float32x4_t low = vld1q_f32(scales_ + channel);
    const float32x4_t high = vld1q_f32(scales_ + channel + 4);
    int8x8_t results[kCount];
    EI_UNROLL
    for (size_t i = 0; i < kCount; ++i)
      results[i] = vqmovn_s16(requantize_(sums[i][0].low, low, sums[i][0].high, high));
    if (__builtin_expect(lanes == kLanes, 1)) {
      EI_UNROLL
      for (size_t i = 0; i < kCount; ++i) vst1_s8(y + i * stride, results[i]);
      return;
    }
    EI_UNROLL
    for (size_t i = 0; i < kCount; ++i)
      StoreFirst(y + i * stride, vreinterpretq_u8_s8(vcombine_s8(results[i], results[i])), lanes % kLanes);
  }

 private:
  int8x8_t zero_point_;
  const int32_t* bias_;
  const float* scales_;
  Requantizer requantize_;
};

struct Bytes {
  using Element = int8_t;
  using Vector = int8x16_t;
  static constexpr size_t kLanes = 16;

  static EI_INLINE Vector Load(const int8_t* x) { return vld1q_s8(x); }
  static EI_INLINE void Store(int8_t* y, Vector v) { vst1q_s8(y, v); }
  static EI_INLINE void StorePart(int8_t* y, Vector v, size_t lanes) { StoreFirst(y, vreinterpretq_u8_s8(v), lanes); }
  static EI_INLINE Vector Larger(Vector a, Vector b) { return vmaxq_s8(a, b); }
};

constexpr Tiles kInt8Tiles = [] {
  Tiles tiles{};
  SetGemm<Int8Tile<PairLoop<false>>>(tiles);
  tiles.gemm_with_lowest_weight = Gemm<Int8Tile<PairLoop<true>>>;
  tiles.weight_position = PairLoop<false>::WeightPosition;
  tiles.depthwise = FindDepthwise<Int8Taps>;
  tiles.depthwise_lanes = Int8Taps::kLanes;
  tiles.max_pool = MaxPool<Bytes>;
  return tiles;
}();

}  // namespace

void AddInt8Tiles(Loops& loops) { loops.int8_tiles = &kInt8Tiles; }

}  // namespace edgeinfer::EI_INSTRUCTION_SET
