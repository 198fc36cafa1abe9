// The walk of a matrix product over register tiles, and the tile for reals.
#pragma once

#include "kernels/micro/tiles/finish.h"

namespace edgeinfer::EI_INSTRUCTION_SET {

// Reals::Accumulate(sums, a, a_stride, b, depth) is the inner loop.
template <typename Reals>
struct RealTile {
  using Element = typename Reals::Element;
  using Vector = typename Reals::Vector;
  static constexpr size_t kLanes = Reals::kLanes;
  static constexpr size_t kVectors = Reals::kVectors;
  static constexpr size_t Rows(size_t vectors) { return Reals::Rows(vectors); }

  // `count` tiles, one below the other.
  template <size_t kRows, size_t kWidth>
  __attribute__((noinline)) static void Run(const GemmJob& job, size_t row, size_t column, size_t count) {
    const size_t last_lanes = Fewer(job.columns - column - (kWidth - 1) * kLanes, kLanes);
    const size_t a_stride = job.a_stride;
    const size_t y_stride = job.y_stride;
    const auto* a = static_cast<const Element*>(job.a) + row * a_stride;
    const auto* b = static_cast<const Element*>(job.b) + column * job.panel_depth + job.first * kWidth * kLanes;
    auto* y = static_cast<Element*>(job.y) + row * y_stride + column;
    const Clamper<Reals> clamp(job.finish);
    for (; count > 0; --count, row += kRows, a += kRows * a_stride, y += kRows * y_stride) {
      Vector sums[kRows][kWidth];
      if (job.bias != nullptr) {
        ReadTile<Reals>(static_cast<const Element*>(job.bias) + column, 0, kLanes, sums,
                        [](Vector& sum, Vector x) { sum = x; });
      } else {
        ReadTile<Reals>(y, y_stride, last_lanes, sums, [](Vector& sum, Vector x) { sum = x; });
      }
      Reals::Accumulate(sums, a, a_stride, b, job.depth);
      if (const auto* addend = static_cast<const Element*>(job.finish.addend)) {
        ReadTile<Reals>(addend + row * job.finish.addend_stride + column, job.finish.addend_stride, last_lanes, sums,
                        [](Vector& sum, Vector x) { sum += x; });
      }
      clamp(sums);
      WriteTile<Reals>(y, y_stride, last_lanes, sums);
    }
  }
};

template <typename Tile, size_t kRows, size_t kWidth>
EI_INLINE void RunShortTile(const GemmJob& job, size_t row, size_t column, size_t rows) {
  if constexpr (kRows > 0) {
    if (rows == kRows) return Tile::template Run<kRows, kWidth>(job, row, column, 1);
    RunShortTile<Tile, kRows - 1, kWidth>(job, row, column, rows);
  }
}

template <typename Tile, size_t kWidth>
EI_INLINE void RunPanel(const GemmJob& job, size_t column) {
  if constexpr (kWidth > 1) {
    if (job.columns - column <= (kWidth - 1) * Tile::kLanes) return RunPanel<Tile, kWidth - 1>(job, column);
  }
  constexpr size_t kRows = Tile::Rows(kWidth);
  size_t whole = job.rows / kRows;
  size_t rest = job.rows % kRows;
  // A tile of one or two rows waits for its own results, so it shares the rows of the tile before it.
  if (whole > 0 && rest > 0 && 2 * rest < kRows) {
    --whole;
    rest += kRows;
  }
  if (whole > 0) Tile::template Run<kRows, kWidth>(job, 0, column, whole);
  const size_t upper = rest > kRows ? rest / 2 : 0;
  if (upper > 0) RunShortTile<Tile, kRows - 1, kWidth>(job, whole * kRows, column, upper);
  if (rest > 0) RunShortTile<Tile, kRows - 1, kWidth>(job, whole * kRows + upper, column, rest - upper);
}

// A panel stays in the first-level cache while every row passes by it.
template <typename Tile>
void Gemm(const GemmJob& job) {
  for (size_t column = 0; column < job.columns; column += Tile::kVectors * Tile::kLanes)
    RunPanel<Tile, Tile::kVectors>(job, column);
}

template <typename Tile>
constexpr void SetGemm(Tiles& tiles) {
  tiles.element_size = sizeof(typename Tile::Element);
  tiles.gemm = Gemm<Tile>;
  tiles.lanes = Tile::kLanes;
  tiles.panel = Tile::kVectors * Tile::kLanes;
  tiles.rows = Tile::Rows(Tile::kVectors);
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
