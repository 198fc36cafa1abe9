// The walk over tiles that the int16 GEMMs of kernels/arm and kernels/x86 share.
#pragma once

#include "kernels/micro/loops/parts.h"

namespace edgeinfer::EI_INSTRUCTION_SET {

// Tile::Multiply(rows of a, panel of b, depth, rows of y) computes Tile::kRows x Tile::kColumns sums.
template <typename Tile>
void TiledGemm(const int16_t* a, size_t a_stride, const int16_t* b, int32_t* y, size_t y_stride, size_t rows,
               size_t columns, size_t depth) {
  // A block of rows stays in the first-level cache while every panel passes over it.
  constexpr size_t kBlock = 8 * Tile::kRows;
  int32_t spill[Tile::kRows][Tile::kColumns];
  for (size_t block = 0; block < rows; block += kBlock) {
    for (size_t column = 0; column < columns; column += Tile::kColumns) {
      const size_t width = columns - column < Tile::kColumns ? columns - column : Tile::kColumns;
      for (size_t row = block; row < rows && row < block + kBlock; row += Tile::kRows) {
        const int16_t* from[Tile::kRows];
        int32_t* to[Tile::kRows];
        for (size_t r = 0; r < Tile::kRows; ++r) {
          from[r] = a + (row + r < rows ? row + r : row) * a_stride;
          to[r] = row + r < rows && width == Tile::kColumns ? y + (row + r) * y_stride + column : spill[r];
        }
        Tile::Multiply(from, b + column * depth, depth, to);
        for (size_t r = 0; width < Tile::kColumns && r < Tile::kRows && row + r < rows; ++r) {
          __builtin_memcpy(y + (row + r) * y_stride + column, spill[r], width * sizeof(int32_t));
        }
      }
    }
  }
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
