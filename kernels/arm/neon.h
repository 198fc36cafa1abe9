// What the NEON micro-kernels of every element type share. An operand of assembly must be a plain variable: an element
// of an array would keep the whole array in memory.
#pragma once

#include <arm_neon.h>

#include "kernels/micro/tiles/finish.h"

namespace edgeinfer::EI_INSTRUCTION_SET {

inline constexpr size_t kCacheLineBytes = 64;
// About as far as a product gets while a line comes from memory.
inline constexpr size_t kPrefetchedWeightBytes = 512;

template <typename Piece>
EI_INLINE void StorePiece(uint8_t*& y, Piece piece) {
  __builtin_memcpy(y, &piece, sizeof piece);
  y += sizeof piece;
}

// The first `count` elements of a vector, which are fewer than all.
template <typename Element>
EI_INLINE void StoreFirst(Element* to, uint8x16_t vector, size_t count) {
  auto* y = reinterpret_cast<uint8_t*>(to);
  const size_t bytes = count * sizeof(Element);
  uint8x8_t rest = vget_low_u8(vector);
  if ((bytes & 8) != 0) {
    vst1_u8(y, rest);
    y += 8;
    rest = vget_high_u8(vector);
  }
  if ((bytes & 4) != 0) {
    StorePiece(y, vget_lane_u32(vreinterpret_u32_u8(rest), 0));
    rest = vext_u8(rest, rest, 4);
  }
  if ((bytes & 2) != 0) {
    StorePiece(y, vget_lane_u16(vreinterpret_u16_u8(rest), 0));
    rest = vext_u8(rest, rest, 2);
  }
  if ((bytes & 1) != 0) *y = vget_lane_u8(rest, 0);
}

// Likewise; the others are zero.
template <typename Vector, typename Element>
EI_INLINE Vector LoadFirst(const Element* x, size_t count) {
  Vector vector = {};
  EI_UNROLL
  for (size_t lane = 0; lane + 1 < sizeof(Vector) / sizeof(Element); ++lane) {
    if (lane >= count) break;
    vector[lane] = x[lane];
  }
  return vector;
}

#ifdef __aarch64__
// Hides the sum from GCC, which then adds it in the load, and does not keep a pointer per offset.
template <typename Element>
EI_INLINE const Element* Advanced(const Element* pointer, size_t count) {
  pointer += count;
  asm("" : "+r"(pointer));
  return pointer;
}

// Up to four vectors that lie together, in one instruction.
template <typename Vector, size_t kCount>
EI_INLINE void LoadVectors(const void* from, Vector (&vectors)[kCount]) {
  const auto* bytes = static_cast<const uint8_t*>(from);
  const auto spread = [&](const auto& loaded) {
    EI_UNROLL
    for (size_t v = 0; v < kCount; ++v) vectors[v] = reinterpret_cast<Vector>(loaded.val[v]);
  };
  if constexpr (kCount == 4) {
    spread(vld1q_u8_x4(bytes));
  } else if constexpr (kCount == 3) {
    spread(vld1q_u8_x3(bytes));
  } else {
    EI_UNROLL
    for (size_t v = 0; v < kCount; ++v) vectors[v] = reinterpret_cast<Vector>(vld1q_u8(bytes + 16 * v));
  }
}

// The GEMM loop for reals. One vector of each row of `a` serves as many steps as it has lanes, through
// sum = Reals::MultiplyLane<lane>(sum, weights, row).
template <typename Reals, size_t kLane, size_t kRows, size_t kWidth>
EI_INLINE void MultiplyLanes(typename Reals::Vector (&sums)[kRows][kWidth], const typename Reals::Vector (&rows)[kRows],
                             const typename Reals::Element*& b, size_t lanes) {
  typename Reals::Vector weights[kWidth];
  LoadVectors(b, weights);
  if (kLane % 4 < kWidth) __builtin_prefetch(b + kPrefetchedWeightBytes / sizeof *b);
  b = Advanced(b, kWidth * Reals::kLanes);
  EI_UNROLL
  for (size_t v = 0; v < kWidth; ++v) {
    EI_UNROLL
    for (size_t r = 0; r < kRows; ++r)
      sums[r][v] = Reals::template MultiplyLane<kLane>(sums[r][v], weights[v], rows[r]);
  }
  if constexpr (kLane + 1 < Reals::kLanes) {
    if (kLane + 1 < lanes) MultiplyLanes<Reals, kLane + 1>(sums, rows, b, lanes);
  }
}

template <typename Reals, size_t kRows, size_t kWidth>
EI_INLINE void AccumulateByLane(typename Reals::Vector (&sums)[kRows][kWidth], const typename Reals::Element* a,
                                size_t a_stride, const typename Reals::Element* b, size_t depth) {
  typename Reals::Vector rows[kRows];
  const typename Reals::Element* pointers[kRows];
  EI_UNROLL
  for (size_t r = 0; r < kRows; ++r) pointers[r] = a + r * a_stride;
  EI_KEEP_LOOP
  for (size_t steps = depth / Reals::kLanes; steps > 0; --steps) {
    EI_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      rows[r] = Reals::Load(pointers[r]);
      pointers[r] = Advanced(pointers[r], Reals::kLanes);
    }
    MultiplyLanes<Reals, 0>(sums, rows, b, Reals::kLanes);
  }
  EI_KEEP_LOOP
  for (size_t k = 0; k < depth % Reals::kLanes; ++k) {
    EI_UNROLL
    for (size_t r = 0; r < kRows; ++r) rows[r] = Reals::Splat(pointers[r][k]);
    MultiplyLanes<Reals, 0>(sums, rows, b, 1);
  }
}
#else
// ARMv7's GEMM loops are one block of assembly each, over a tile of 4 x 2 sums in the upper half of the registers.
#define EI_SUM_OPERANDS(sums)                                                                             \
  [s00] "+w"((sums)[0][0]), [s01] "+w"((sums)[0][1]), [s10] "+w"((sums)[1][0]), [s11] "+w"((sums)[1][1]), \
      [s20] "+w"((sums)[2][0]), [s21] "+w"((sums)[2][1]), [s30] "+w"((sums)[3][0]), [s31] "+w"((sums)[3][1])
#define EI_LOWER_REGISTERS "q0", "q1", "q2", "q3", "q4", "q5", "q6", "q7"
// The assembler leaves out what a smaller tile lacks.
#define EI_ROW(index, body) ".if %c[rows] > " #index "\n" body ".endif\n"
#define EI_COLUMN(index, body) ".if %c[width] > " #index "\n" body ".endif\n"

// What `from` lacks is zero.
template <typename Vector, size_t kFromRows, size_t kFromWidth, size_t kRows, size_t kWidth>
EI_INLINE void CopyTile(const Vector (&from)[kFromRows][kFromWidth], Vector (&to)[kRows][kWidth]) {
  EI_UNROLL
  for (size_t r = 0; r < kRows; ++r) {
    EI_UNROLL
    for (size_t v = 0; v < kWidth; ++v) to[r][v] = r < kFromRows && v < kFromWidth ? from[r][v] : Vector{};
  }
}
#endif

}  // namespace edgeinfer::EI_INSTRUCTION_SET
