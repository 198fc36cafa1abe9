// Products of two computed matrices on the register tiles. Neither can be packed ahead, so both are rearranged in
// scratch.
#pragma once

#include <cstddef>

#include "base/checked.h"
#include "base/memory.h"
#include "kernels/micro/loops/backward.h"
#include "kernels/micro/loops/loops.h"
#include "kernels/micro/tiles/tiles.h"

namespace edgeinfer {

// Floats in the widest vector. Every part of a kernel's scratch starts at a multiple of this.
inline constexpr size_t kVectorFloats = kAlignment / sizeof(float);
inline size_t WholeVectors(size_t floats) { return RoundUp(floats, kVectorFloats); }
inline int64_t FloatBytes(int64_t floats) { return CheckedMul(floats, sizeof(float)); }

// A long sum is cut into at most this many parts, for threads to share. Their number follows from the shapes alone, so
// results do not depend on the threads.
inline constexpr size_t kMostPartialSums = 8;

struct MatrixView {
  const float* data;
  size_t stride;
  bool transposed = false;  // If so, a column lies together.

  // The part from this element on.
  MatrixView From(size_t row, size_t column) const {
    return {data + (transposed ? column * stride + row : row * stride + column), stride, transposed};
  }
  MatrixView Transposed() const { return {data, stride, !transposed}; }
};

// y = bias + a b, or y += a b.
struct ProductTarget {
  float* y;
  size_t stride;
  size_t rows;
  size_t columns;
  size_t depth;
  const float* bias = nullptr;
  bool accumulates = false;
};

// Each call works on one thread.
class Multiplier {
 public:
  Multiplier();

  const BackwardLoops& loops() const { return loops_; }
  const Tiles& tiles() const { return tiles_; }

  size_t ScratchFloats() const;
  void Multiply(MatrixView a, MatrixView b, const ProductTarget& target, float* scratch) const;

  // For a right-hand factor that is used many times.
  static size_t PackedFloats(size_t depth, size_t columns) { return depth * WholeVectors(columns); }
  void Pack(MatrixView b, size_t depth, size_t columns, float* packed) const;
  // Unless it accumulates, the target needs a bias, which is read in whole vectors.
  void MultiplyPacked(const float* a, size_t a_stride, const float* packed, const ProductTarget& target) const;

 private:
  const BackwardLoops& loops_ = BestBackwardLoops();
  const Tiles& tiles_ = *BestLoops().float_tiles;
  size_t block_columns_;
};

}  // namespace edgeinfer
