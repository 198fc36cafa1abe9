// A matrix of weights in the form that its file has: floats, or small integers with scales and zero points.
#pragma once

#include <cstdint>
#include <vector>

#include "base/tensor.h"

namespace edgeinfer {

// A column holds the weights of one output, or one row of an embedding table. It has `depth` elements. An integer
// weight is (code - zero point) * scale.
struct MatrixFormat {
  int64_t columns = 0;
  int64_t depth = 0;
  int64_t bits = 0;       // 2, 4 or 8 for integers, and 16 or 32 for floats.
  int64_t slot_bits = 0;  // The room that a code takes. The first lies in a byte's low bits.
  int64_t is_signed = 0;
  int64_t column_stride = 0;  // In slots.
  int64_t depth_stride = 0;

  // This many columns, and this much of their depth, share a scale and a zero point.
  int64_t column_block = 1;
  int64_t block = 1;
  int64_t scale_column_stride = 0;
  int64_t scale_depth_stride = 0;
  // Zero points lie as the scales do, unless they are packed like the codes: then a column has this many slots.
  int64_t packed_zeros_stride = 0;
  int64_t default_zero = 0;

  bool is_float() const { return bits > 8; }
  // The code in the middle of the range.
  int middle() const { return is_signed != 0 ? 0 : 1 << (bits - 1); }
  bool operator==(const MatrixFormat&) const = default;

  // As an attribute.
  std::vector<int64_t> ToInts() const;
  static MatrixFormat FromInts(const std::vector<int64_t>& ints);
};

struct StoredMatrix {
  MatrixFormat format;
  const uint8_t* codes;
  const Tensor* scales;  // Null for 1.
  const Tensor* zeros;   // Null for the default.

  int Code(int64_t slot) const {
    const int64_t bit = slot * format.slot_bits;
    const int sign = format.is_signed != 0 ? 1 << (format.bits - 1) : 0;
    return ((codes[bit >> 3] >> (bit & 7) & ((1 << format.bits) - 1)) ^ sign) - sign;
  }
  float Scale(int64_t column, int64_t block) const;
  float Zero(int64_t column, int64_t block) const;
  // The weights of `column`, whose codes start at `slot`.
  void Dequantize(int64_t column, int64_t slot, float* weights) const;
};

// Turns the packed elements at the start of a tensor of a type narrower than a byte into one byte each.
void WidenPackedElements(Tensor& tensor);

}  // namespace edgeinfer
