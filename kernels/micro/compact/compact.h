// The micro-kernels of products with weights that stay in their stored format.
//
// Weights lie in panels of 16 columns, each of which is read from start to end.
//   - Floats are [depth][column].
//   - Integers are, for each block of the depth, a float scale per column and then [word][column]. A word has 32 bits,
//     and holds consecutive codes of its column, the first in the lowest bits.
// So a lane of a vector is always one column, and no sum has to be gathered across lanes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace edgeinfer {

inline constexpr size_t kPanelColumns = 16;
// The bytes of one word, or one scale, of every column.
inline constexpr size_t kPanelLine = 4 * kPanelColumns;
// A block of integers is a whole number of these steps in depth.
inline constexpr size_t kCodeStep = 16;

struct CompactPanels {
  const uint8_t* data;
  size_t panel_bytes;
  size_t bits;
  size_t columns;
  size_t blocks;  // Floats are one block. The last block of integers is filled up.
  size_t block;
  // [panel][block][column], measured from the middle code. At most one is not null.
  const int8_t* integer_zeros;
  const float* real_zeros;
  const int32_t* column_sums;  // Of the codes, measured likewise. Only for exact products.
};

// About one block of one row of the input.
struct InputBlock {
  float scale;    // Of its int8 form.
  float sum;      // Of its real values.
  int32_t start;  // What the integer sums start from, so that unsigned codes count from the middle one.
  int32_t total;  // For exact products: the sum of its distances from its zero point.
};

// Each operand may be read up to a whole vector past its last column.
struct CompactJob {
  CompactPanels weights;
  const void* x;  // Rows of blocks x block elements.
  const InputBlock* x_blocks;
  const float* bias;  // May be null.
  float* y;
  size_t rows;
  size_t first_column;  // A multiple of the columns that the loop takes at a time.
  size_t end_column;

  // For exact products.
  int32_t x_zero;
  const float* factors;
  bool factor_per_column;
};

// Products in float32. Codes are in two's complement, measured from the middle one.
struct CompactLoops {
  // For a few rows: it unpacks the weights in registers, for each row anew.
  void (*multiply)(const CompactJob& job);
  // For many rows: writes y[k][`width` columns] for `count` steps of the depth from `first`, which like `count` is a
  // multiple of kCodeStep for integers. `column` and `width` are multiples of the vector length.
  void (*unpack)(const CompactPanels& weights, size_t column, size_t width, size_t first, size_t count, float* y);
  // Rounds one row to int8, block by block, in the order in which IntegerProducts unpack codes of `bits` bits.
  // `offset` is what is added to the codes, if they are stored unsigned.
  void (*round_row)(const float* x, size_t blocks, size_t block, size_t bits, int32_t offset, int8_t* y,
                    InputBlock* about);
  // Copies 8-bit data, with `flip` in its top bit, and returns the sum of the copy.
  int32_t (*copy_bytes)(const uint8_t* x, size_t count, uint8_t flip, int8_t* y);
};

// Products with int8 input. Codes of 2 and 4 bits are unsigned.
struct IntegerProducts {
  bool unsigned_bytes;  // Whether those of 8 bits are too.
  size_t columns;       // That it takes at a time: one panel or two.
  void (*by_block)(const CompactJob& job);
  // For one block of 8-bit codes, whose scales it ignores.
  void (*exact)(const CompactJob& job);
};

}  // namespace edgeinfer
