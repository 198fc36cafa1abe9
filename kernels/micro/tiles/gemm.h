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

  // `count` tiles, one below the other, of each product of the job's series.
  template <size_t kRows, size_t kWidth>
  __attribute__((noinline)) static void Run(const GemmJob& job, size_t first_row, size_t column, size_t count) {
    const size_t last_lanes = Fewer(job.columns - column - (kWidth - 1) * kLanes, kLanes);
    const size_t a_stride = job.a_stride;
    const size_t y_stride = job.y_stride;
    const size_t rows = count * kRows;
    const auto* a = static_cast<const Element*>(job.a) + first_row * a_stride;
    const auto* b = static_cast<const Element*>(job.b) + column * job.panel_depth + job.first * kWidth * kLanes;
    auto* y = static_cast<Element*>(job.y) + first_row * y_stride + column;
    const Clamper<Reals> clamp(job.finish);
    for (size_t more = job.series.more;; --more) {
      for (size_t row = first_row; row < first_row + rows; row += kRows, a += kRows * a_stride, y += kRows * y_stride) {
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
      if (more == 0) return;
      a = a - rows * a_stride + job.series.a;
      b += job.series.b;
      y = y - rows * y_stride + job.series.y;
    }
  }
};

template <typename Tile, size_t kRows, size_t kWidth>
EI_INLINE void RunTiles(const GemmJob& job, size_t row, size_t column, size_t height, size_t count) {
  if constexpr (kRows > 0) {
    if (height == kRows) return Tile::template Run<kRows, kWidth>(job, row, column, count);
    RunTiles<Tile, kRows - 1, kWidth>(job, row, column, height, count);
  }
}

template <typename Tile, size_t kWidth>
EI_INLINE void RunPanel(const GemmJob& job, size_t column) {
  if constexpr (kWidth > 1) {
    if (job.columns - column <= (kWidth - 1) * Tile::kLanes) return RunPanel<Tile, kWidth - 1>(job, column);
  }
  // A low tile waits for its own results, so the rows are shared out evenly among the fewest tiles.
  constexpr size_t kRows = Tile::Rows(kWidth);
  const size_t tiles = (job.rows + kRows - 1) / kRows;
  size_t height = kRows;
  while (tiles > 0 && tiles * (height - 1) >= job.rows) --height;
  const size_t lower = tiles * height - job.rows;
  if (tiles > lower) RunTiles<Tile, kRows, kWidth>(job, 0, column, height, tiles - lower);
  if (lower > 0) RunTiles<Tile, kRows - 1, kWidth>(job, (tiles - lower) * height, column, height - 1, lower);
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
