// Products of int8 rows with panels of codes. kernels/arm and kernels/x86 supply a type `Dots` with
//   V                        the VectorsOf that it works on
//   kRows, kExactRows        the rows of a tile, with and without float sums beside the integer ones
//   kWidth                   its vectors
//   kUnsignedBytes           see IntegerProducts
//   Row, LoadRow(x)          16 values of a row
//   Add<bits>(sums, w, row)  adds to each lane the products of its four bytes in w[i] with values 4i to 4i + 3
#pragma once

#include "kernels/micro/compact/vectors.h"

namespace edgeinfer::EI_INSTRUCTION_SET {

// These two end a tile of `rows` x `width` vectors. Inlined, they would crowd its sums out of the registers.
template <typename V>
__attribute__((noinline)) void FinishBlocks(const CompactJob& shared, size_t row, size_t rows, size_t column,
                                            size_t width, typename V::Floats* totals) {
  const CompactJob job = shared;  // No result can overwrite a copy, so its fields are read once.
  const CompactPanels& w = job.weights;
  for (size_t v = 0; v < width && column < w.columns; ++v, column += V::kLanes) {
    const uint8_t* scales = V::Strip(w, column);
    for (size_t block = 0; V::HasZeros(w) && block < w.blocks; ++block, scales += kPanelLine + w.block * w.bits * 2) {
      const auto zeros = V::Zeros(w, column, block) * V::template Load<typename V::Floats>(scales);
      for (size_t r = 0; r < rows; ++r) totals[r * width + v] -= zeros * job.x_blocks[(row + r) * w.blocks + block].sum;
    }
    for (size_t r = 0; r < rows; ++r) V::Finish(job, row + r, column, totals[r * width + v]);
  }
}

// sum (x - zx) (w - zw) = sum x w - zx sum w - zw sum (x - zx), in arithmetic that may wrap on its way.
template <typename V>
__attribute__((noinline)) void FinishExact(const CompactJob& shared, size_t row, size_t rows, size_t column,
                                           size_t width, const typename V::Ints* sums) {
  using Words = typename V::Words;
  using Floats = typename V::Floats;
  const CompactJob job = shared;
  const CompactPanels& w = job.weights;
  for (size_t v = 0; v < width && column < w.columns; ++v, column += V::kLanes) {
    const Words offsets = V::template Load<Words>(w.column_sums + column) * static_cast<uint32_t>(job.x_zero);
    const Floats factors =
        job.factor_per_column ? V::template Load<Floats>(job.factors + column) : Floats{} + job.factors[0];
    const bool has_zeros = w.integer_zeros != nullptr;
    const Words zeros = has_zeros ? reinterpret_cast<Words>(V::Widen(w.integer_zeros + column)) : Words{};
    for (size_t r = 0; r < rows; ++r) {
      Words exact = reinterpret_cast<Words>(sums[r * width + v]) - offsets;
      if (has_zeros) exact -= zeros * static_cast<uint32_t>(job.x_blocks[row + r].total);
      V::Finish(job, row + r, column, V::ToFloats(reinterpret_cast<typename V::Ints>(exact)) * factors);
    }
  }
}

template <typename Dots, size_t kBits, size_t kRows, size_t kWidth>
struct CodeTile {
  using V = typename Dots::V;
  using Ints = typename V::Ints;
  using Floats = typename V::Floats;
  using Bytes = typename V::Bytes;
  static constexpr size_t kStepLines = kBits / 2;

  static EI_INLINE size_t Offset(const CompactPanels& w, size_t v) {
    return v * V::kLanes / kPanelColumns * w.panel_bytes + v * V::kLanes % kPanelColumns * 4;
  }

  // A byte of a word holds several codes. Taking one from every byte gives four that are not neighbours in depth;
  // CompactLoops::round_row has put the input in that order.
  static EI_INLINE void Unpack(const uint8_t* lines, Bytes (&codes)[4]) {
    constexpr size_t kPerByte = 8 / kBits;
    constexpr uint8_t kMask = (1 << kBits) - 1;
    EI_UNROLL
    for (size_t i = 0; i < 4; ++i) {
      const auto word = V::template Load<Bytes>(lines + i / kPerByte * kPanelLine);
#ifdef __x86_64__  // It cannot shift bytes.
      codes[i] = reinterpret_cast<Bytes>(reinterpret_cast<typename V::Words>(word) >> (i % kPerByte * kBits)) & kMask;
#else
      codes[i] = word >> static_cast<uint8_t>(i % kPerByte * kBits);
      if (i % kPerByte + 1 < kPerByte) codes[i] &= kMask;
#endif
    }
  }

  // One block, whose codes start at `b`. Advances `a` and `b` past it.
  static EI_INLINE void Sum(const CompactPanels& w, const int8_t*& a, const uint8_t*& b, const InputBlock* about,
                            Ints (&sums)[kRows][kWidth]) {
    const size_t a_stride = w.blocks * w.block;
    EI_UNROLL
    for (size_t i = 0; i < kRows * kWidth; ++i)
      sums[i / kWidth][i % kWidth] = Ints{} + about[i / kWidth * w.blocks].start;
    const size_t steps = w.block / kCodeStep;
    if (steps == 0) __builtin_unreachable();
    EI_KEEP_LOOP
    for (size_t step = 0; step < steps; ++step) {
      typename Dots::Row rows[kRows];
      EI_UNROLL
      for (size_t r = 0; r < kRows; ++r) rows[r] = Dots::LoadRow(a + r * a_stride);
      EI_UNROLL
      for (size_t v = 0; v < kWidth; ++v) {
        if (kRows == 1 && v * V::kLanes % kPanelColumns == 0) {
          EI_UNROLL
          for (size_t line = 0; line < kStepLines; ++line) PrefetchAhead(b + Offset(w, v) + line * kPanelLine);
        }
        Bytes codes[4];
        Unpack(b + Offset(w, v), codes);
        EI_UNROLL
        for (size_t r = 0; r < kRows; ++r) sums[r][v] = Dots::template Add<kBits>(sums[r][v], codes, rows[r]);
      }
      a += kCodeStep;
      b += kStepLines * kPanelLine;
    }
  }

  __attribute__((noinline)) static void ByBlock(const CompactJob& job, size_t row, size_t column) {
    const CompactPanels& w = job.weights;
    const int8_t* a = static_cast<const int8_t*>(job.x) + row * w.blocks * w.block;
    const uint8_t* b = V::Strip(w, column);
    const InputBlock* about = job.x_blocks + row * w.blocks;
    Floats totals[kRows][kWidth] = {};
    for (size_t block = 0; block < w.blocks; ++block, ++about) {
      const uint8_t* scales = b;
      if (kRows == 1) PrefetchAhead(b);
      b += kPanelLine;
      Ints sums[kRows][kWidth];
      Sum(w, a, b, about, sums);
      EI_UNROLL
      for (size_t i = 0; i < kRows * kWidth; ++i) {
        const size_t r = i / kWidth;
        const size_t v = i % kWidth;
        totals[r][v] +=
            V::ToFloats(sums[r][v]) * about[r * w.blocks].scale * V::template Load<Floats>(scales + Offset(w, v));
      }
    }
    Floats results[kRows * kWidth];
    EI_UNROLL
    for (size_t i = 0; i < kRows * kWidth; ++i) results[i] = totals[i / kWidth][i % kWidth];
    FinishBlocks<V>(job, row, kRows, column, kWidth, results);
  }

  __attribute__((noinline)) static void Exact(const CompactJob& job, size_t row, size_t column) {
    const CompactPanels& w = job.weights;
    const int8_t* a = static_cast<const int8_t*>(job.x) + row * w.block;
    const uint8_t* b = V::Strip(w, column) + kPanelLine;
    Ints sums[kRows][kWidth];
    Sum(w, a, b, job.x_blocks + row, sums);
    Ints results[kRows * kWidth];
    EI_UNROLL
    for (size_t i = 0; i < kRows * kWidth; ++i) results[i] = sums[i / kWidth][i % kWidth];
    FinishExact<V>(job, row, kRows, column, kWidth, results);
  }
};

template <typename Dots>
struct CodeProducts {
  static constexpr size_t kTileColumns = Dots::kWidth * Dots::V::kLanes;
  static constexpr size_t kColumns = kTileColumns > kPanelColumns ? kTileColumns : kPanelColumns;
  using TileFunction = void (*)(const CompactJob& job, size_t row, size_t column);
  // A single row takes whole panels, so that it uses all of each line that it fetches.
  template <size_t kBits>
  using RowTile = CodeTile<Dots, kBits, 1, kColumns / Dots::V::kLanes>;

  // A panel stays in the first-level cache while every row passes by it.
  static void Walk(const CompactJob& job, size_t tile_rows, TileFunction tile, TileFunction single_row) {
    for (size_t column = job.first_column; column < job.end_column; column += kColumns) {
      size_t row = 0;
      for (; row + tile_rows <= job.rows; row += tile_rows) {
        for (size_t part = 0; part < kColumns; part += kTileColumns) tile(job, row, column + part);
      }
      for (; row < job.rows; ++row) single_row(job, row, column);
    }
  }

  template <size_t kBits>
  static void ByBlockOf(const CompactJob& job) {
    Walk(job, Dots::kRows, CodeTile<Dots, kBits, Dots::kRows, Dots::kWidth>::ByBlock, RowTile<kBits>::ByBlock);
  }

  static void ByBlock(const CompactJob& job) {
    (job.weights.bits == 2 ? ByBlockOf<2> : job.weights.bits == 4 ? ByBlockOf<4> : ByBlockOf<8>)(job);
  }

  static void Exact(const CompactJob& job) {
    Walk(job, Dots::kExactRows, CodeTile<Dots, 8, Dots::kExactRows, Dots::kWidth>::Exact, RowTile<8>::Exact);
  }

  static constexpr IntegerProducts kTable = {Dots::kUnsignedBytes, kColumns, ByBlock, Exact};
};

}  // namespace edgeinfer::EI_INSTRUCTION_SET
