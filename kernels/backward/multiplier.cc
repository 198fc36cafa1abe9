// For each block of columns, and each pass over the depth:
//   1. Pack that block of the right-hand factor. It stays in the cache while all rows go by.
//   2. For each block of rows, transpose the left-hand factor if it needs it, and run the tiles.
#include "kernels/backward/multiplier.h"

#include <algorithm>
#include <cmath>

#include "kernels/platform/cpu.h"

namespace edgeinfer {
namespace {

constexpr size_t kPassDepth = 384;
constexpr size_t kBlockRows = 240;  // A multiple of every tile's height, and of the side of a transposed square.
constexpr size_t kPiCores = 4;

// Passes of equal depth, as a short last one would spend its time on loading and storing sums.
size_t DepthOfPasses(size_t depth) { return std::min(depth, WholeVectors(CeilDiv(depth, CeilDiv(depth, kPassDepth)))); }

}  // namespace

Multiplier::Multiplier() {
  const CacheSize cache = NearCache();
  const size_t bytes = cache.bytes / (cache.shared ? kPiCores : 2);
  block_columns_ = RoundUp(std::clamp<size_t>(bytes / sizeof(float) / kPassDepth, 64, 512), tiles_.panel);
}

size_t Multiplier::ScratchFloats() const {
  return (kPassDepth + 1) * block_columns_ + kBlockRows * (kPassDepth + kVectorFloats) + kVectorFloats;
}

void Multiplier::Pack(MatrixView b, size_t depth, size_t columns, float* packed) const {
  // A few rows at a time across all panels, so that memory is read in order.
  constexpr size_t kRowsAtOnce = 16;
  const size_t step = b.transposed ? depth : kRowsAtOnce;
  for (size_t row = 0; row < depth; row += step) {
    for (size_t column = 0; column < columns; column += tiles_.panel) {
      const size_t count = std::min(tiles_.panel, columns - column);
      const size_t width = RoundUp(count, tiles_.lanes);
      float* panel = packed + column * depth + row * width;
      const float* from = b.From(row, column).data;
      if (b.transposed && count < width) std::fill_n(panel, depth * width, 0.0F);
      b.transposed ? loops_.transpose({from, b.stride, panel, width, count, depth})
                   : loops_.copy_vectors({from, b.stride, panel, width, std::min(step, depth - row), count});
    }
  }
}

void Multiplier::MultiplyPacked(const float* a, size_t a_stride, const float* packed, const ProductTarget& t) const {
  const size_t pass = DepthOfPasses(t.depth);
  for (size_t first = 0; first < t.depth; first += pass) {
    tiles_.gemm({a + first, a_stride, packed, t.depth, first, std::min(pass, t.depth - first),
                 first > 0 || t.accumulates ? nullptr : t.bias, t.y, t.stride, t.rows, t.columns,
                 Finish{.min = -HUGE_VALF, .max = HUGE_VALF}});
  }
}

void Multiplier::Multiply(MatrixView a, MatrixView b, const ProductTarget& t, float* scratch) const {
  float* bias = scratch;
  float* packed = bias + block_columns_;
  float* rows_of_a = packed + kPassDepth * block_columns_;
  const size_t pass = DepthOfPasses(t.depth);
  const size_t block = RoundUp(CeilDiv(t.columns, CeilDiv(t.columns, block_columns_)), tiles_.panel);
  for (size_t column = 0; column < t.columns; column += block) {
    const size_t columns = std::min(block, t.columns - column);
    loops_.copy_vectors({t.bias != nullptr ? t.bias + column : nullptr, 0, bias, 0, 1, columns});
    for (size_t first = 0; first < t.depth; first += pass) {
      const size_t depth = std::min(pass, t.depth - first);
      Pack(b.From(first, column), depth, columns, packed);
      for (size_t row = 0; row < t.rows; row += kBlockRows) {
        const size_t rows = std::min(kBlockRows, t.rows - row);
        MatrixView left = a.From(row, first);
        if (a.transposed) {
          // An odd number of cache lines per row spreads a tile's rows over the cache's sets.
          const size_t stride = WholeVectors(depth) | kVectorFloats;
          loops_.transpose({left.data, left.stride, rows_of_a, stride, depth, rows});
          left = {rows_of_a, stride};
        }
        MultiplyPacked(
            left.data, left.stride, packed,
            {t.y + row * t.stride + column, t.stride, rows, columns, depth, bias, t.accumulates || first > 0});
      }
    }
  }
}

}  // namespace edgeinfer
