// Float tiles for the Cortex-A53 of the Pi 3 and the Zero 2 W, which runs instructions in order and stalls whenever a
// wide load follows arithmetic. They add in the same order as the other tiles. in_order_plan.h explains the product.
#include <utility>

#include "kernels/arm/floats.h"
#include "kernels/arm/in_order_plan.h"
#include "kernels/micro/tiles/depthwise.h"
#include "kernels/micro/tiles/gemm.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

#ifdef __aarch64__
// Being volatile keeps these in the order of the plan.
EI_INLINE float32x4_t LoadLow(const float*& from) {
  float32x4_t vector;
  asm volatile("ldr %d0, [%1], #8" : "=w"(vector), "+r"(from));
  return vector;
}
EI_INLINE uint64_t Fetch(const float*& from) {
  uint64_t half;
  asm volatile("ldr %0, [%1], #8" : "=r"(half), "+r"(from));
  return half;
}
template <int kHalf>
EI_INLINE float32x4_t Insert(float32x4_t vector, uint64_t half) {
  asm volatile("ins %0.d[%2], %1" : "+w"(vector) : "r"(half), "i"(kHalf));
  return vector;
}

template <size_t kRows, size_t kWidth>
class PlannedLoop {
 public:
  EI_INLINE PlannedLoop(const float* a, size_t a_stride, const float* b)
      : next_tile_(kRows * a_stride * sizeof(float)) {
    EI_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      const float* row = a + r * a_stride;
      rows_[r] = LoadLow(row);
      row_halves_[r] = Fetch(row);
      a_[r] = row;
    }
    EI_UNROLL
    for (size_t v = 0; v < kWeightsAhead; ++v, b += Floats::kLanes) weights_[v] = Floats::Load(b);
    b_ = b;
  }

  // It reads two vectors past the last weights, and one past the end of each row.
  EI_INLINE void Run(float32x4_t (&sums)[kRows][kWidth], size_t passes) {
    const float* end = b_ + passes * 4 * kWidth * Floats::kLanes;
    EI_KEEP_LOOP
    while (b_ != end) Pass(sums, std::make_index_sequence<kPlan.size()>());
  }

 private:
  static constexpr auto kPlan = InOrderPlan<kRows, kWidth>::Shortest();

  template <size_t... kPositions>
  EI_INLINE void Pass(float32x4_t (&sums)[kRows][kWidth], std::index_sequence<kPositions...> /*positions*/) {
    (Issue<kPlan[kPositions].kind, kPlan[kPositions].index>(sums), ...);
  }

  template <Instruction::Kind kKind, size_t kIndex>
  EI_INLINE void Issue(float32x4_t (&sums)[kRows][kWidth]) {
    if constexpr (kKind == Instruction::kMultiplyAdd) {
      constexpr size_t kRow = kIndex % kRows;
      constexpr size_t kVector = kIndex / kRows;
      float32x4_t& sum = sums[kRow][kVector % kWidth];
      sum = Floats::MultiplyLane<kVector / kWidth>(sum, weights_[kVector % kWeightRegisters], rows_[kRow]);
    } else if constexpr (kKind == Instruction::kLoadLowWeights) {
      const float* b = b_;
      weights_[kIndex] = LoadLow(b);
      b_ = b;
    } else if constexpr (kKind == Instruction::kFetchHighWeights) {
      const float* b = b_;
      weight_half_ = Fetch(b);
      b_ = b;
    } else if constexpr (kKind == Instruction::kInsertHighWeights) {
      weights_[kIndex] = Insert<1>(weights_[kIndex], weight_half_);
    } else if constexpr (kKind == Instruction::kFetchRow) {
      const float* row = a_[kIndex];
      row_halves_[kIndex] = Fetch(row);
      a_[kIndex] = row;
    } else if constexpr (kKind == Instruction::kInsertRowHigh || kKind == Instruction::kInsertRowLow) {
      rows_[kIndex] = Insert < kKind == Instruction::kInsertRowHigh ? 1 : 0 > (rows_[kIndex], row_halves_[kIndex]);
    } else if constexpr (kKind == Instruction::kPrefetchWeights) {
      const float* b = b_;
      asm volatile("prfm pldl1keep, [%0, %1]" : : "r"(b), "i"(kPrefetchedWeightBytes + kIndex * kCacheLineBytes));
    } else if constexpr (kKind == Instruction::kPrefetchRow) {
      const float* row = a_[kIndex];
      const size_t distance = next_tile_;
      asm volatile("prfm pldl1keep, [%0, %1]" : : "r"(row), "r"(distance));
    } else {
      float32x2_t unused;
      asm volatile("movi %0.2s, #0" : "=w"(unused));
    }
  }

  float32x4_t rows_[kRows];
  float32x4_t weights_[kWeightRegisters];
  uint64_t row_halves_[kRows];
  uint64_t weight_half_;
  const float* a_[kRows];
  const float* b_;
  size_t next_tile_;
};

struct InOrderFloats : Floats {
  template <size_t kRows, size_t kWidth>
  static EI_INLINE void Accumulate(Vector (&sums)[kRows][kWidth], const float* a, size_t a_stride, const float* b,
                                   size_t depth) {
    // Lower tiles have more loads than there are free cycles.
    if constexpr (kRows < 3) {
      Floats::Accumulate(sums, a, a_stride, b, depth);
    } else {
      const size_t whole = depth / 4 * 4;
      PlannedLoop<kRows, kWidth>(a, a_stride, b).Run(sums, depth / 4);
      if (whole < depth) Floats::Accumulate(sums, a + whole, a_stride, b + whole * kWidth * kLanes, depth % 4);
    }
  }
};
constexpr size_t kVectorRegisters = 32;
#else
// The same idea by hand, for the full tile. Rows are in d0 to d3 for two steps, and in d4 to d7 for the next two.
// Weights go round q4 to q7. Each free cycle loads one double register, and moves in one that was fetched.
// clang-format off
#define EI_PRODUCT(r, v, weights, row, lane) "vmla.f32 %q[s" #r #v "], " #weights ", d" #row "[" #lane "]\n"
#define EI_FREE_CYCLE(loaded, from, moved) "vldmia %[" #from "]!, {d" #loaded "}\n vmov d" #moved ", %[low], %[high]\n"
#define EI_FETCH(part, from) "ldr %[" #part "], [%[" #from "]], #4\n"
#define EI_IN_ORDER_STEPS(x0, x1, x2, x3, y0, y1, y2, y3, first_extra, second_extra)                                  \
  EI_FREE_CYCLE(15, b, 14)                                                                                            \
  EI_PRODUCT(0, 0, q4, x0, 0) EI_FETCH(low, a0) EI_PRODUCT(1, 0, q4, x1, 0) EI_FETCH(high, a0)                        \
  EI_PRODUCT(2, 0, q4, x2, 0) first_extra                                                                             \
  EI_FREE_CYCLE(y1, a1, y0)                                                                                           \
  EI_PRODUCT(3, 0, q4, x3, 0) EI_FETCH(low, b) EI_PRODUCT(0, 1, q5, x0, 0) EI_FETCH(high, b)                          \
  EI_PRODUCT(1, 1, q5, x1, 0) second_extra                                                                            \
  EI_FREE_CYCLE(9, b, 8)                                                                                              \
  EI_PRODUCT(2, 1, q5, x2, 0) EI_FETCH(low, b) EI_PRODUCT(3, 1, q5, x3, 0) EI_FETCH(high, b)                          \
  EI_PRODUCT(0, 0, q6, x0, 1)                                                                                         \
  EI_FREE_CYCLE(11, b, 10)                                                                                            \
  EI_PRODUCT(1, 0, q6, x1, 1) EI_FETCH(low, a2) EI_PRODUCT(2, 0, q6, x2, 1) EI_FETCH(high, a2)                        \
  EI_PRODUCT(3, 0, q6, x3, 1)                                                                                         \
  EI_FREE_CYCLE(y3, a3, y2)                                                                                           \
  EI_PRODUCT(0, 1, q7, x0, 1) EI_FETCH(low, b) EI_PRODUCT(1, 1, q7, x1, 1) EI_FETCH(high, b)                          \
  EI_FREE_CYCLE(13, b, 12)                                                                                            \
  EI_PRODUCT(2, 1, q7, x2, 1) EI_FETCH(low, b) EI_PRODUCT(3, 1, q7, x3, 1) EI_FETCH(high, b)
// clang-format on

struct InOrderFloats : Floats {
  template <size_t kRows, size_t kWidth>
  static EI_INLINE void Accumulate(Vector (&sums)[kRows][kWidth], const float* a, size_t a_stride, const float* b,
                                   size_t depth) {
    if constexpr (kRows == 4 && kWidth == 2) {
      const size_t whole = depth / 4 * 4;
      if (whole > 0) AccumulateWhole(sums, a, a_stride, b, whole);
      if (whole < depth) Floats::Accumulate(sums, a + whole, a_stride, b + whole * kWidth * kLanes, depth % 4);
    } else {
      Floats::Accumulate(sums, a, a_stride, b, depth);
    }
  }

  // It reads 56 bytes past the last weights, and 8 past the end of each row.
  static EI_INLINE void AccumulateWhole(Vector (&sums)[4][2], const float* a, size_t a_stride, const float* b,
                                        size_t depth) {
    Vector all[4][2];
    CopyTile(sums, all);
    const float* a1 = a + a_stride;
    const float* a2 = a1 + a_stride;
    const float* a3 = a2 + a_stride;
    uint32_t low;
    uint32_t high;
    // clang-format off
    asm volatile(
        "vldmia %[a0]!, {d0}\n vldmia %[a1]!, {d1}\n vldmia %[a2]!, {d2}\n vldmia %[a3]!, {d3}\n"
        "vldmia %[b]!, {d8-d13}\n" EI_FETCH(low, b) EI_FETCH(high, b)
        "1:\n"
        EI_IN_ORDER_STEPS(0, 1, 2, 3, 4, 5, 6, 7, "pld [%[b], #512]\n", "pld [%[a0], #64]\n pld [%[a1], #64]\n")
        "subs %[depth], %[depth], #4\n"
        EI_IN_ORDER_STEPS(4, 5, 6, 7, 0, 1, 2, 3, "pld [%[b], #512]\n", "pld [%[a2], #64]\n pld [%[a3], #64]\n")
        "bne 1b\n"
        : EI_SUM_OPERANDS(all), [a0] "+r"(a), [a1] "+r"(a1), [a2] "+r"(a2), [a3] "+r"(a3), [b] "+r"(b),
          [depth] "+r"(depth), [low] "=&r"(low), [high] "=&r"(high)
        :
        : EI_LOWER_REGISTERS, "cc", "memory");
    // clang-format on
    CopyTile(all, sums);
  }
};
constexpr size_t kVectorRegisters = 16;
#endif

// A depthwise row has too few multiply-adds to hide its loads behind. They go in bursts, so that only the first stalls.
struct InOrderTaps : RealTaps<Floats> {
  using RealTaps::RealTaps;
  static constexpr size_t Burst(size_t taps, size_t outputs) { return kVectorRegisters - taps - outputs; }
};

}  // namespace

void UseInOrderLoops(Tiles& tiles) {
  tiles.gemm = Gemm<RealTile<InOrderFloats>>;
  tiles.depthwise = FindDepthwise<InOrderTaps>;
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
