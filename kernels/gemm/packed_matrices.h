#pragma once

#include "base/tensor.h"
#include "kernels/layer.h"
#include "kernels/micro/tiles/tiles.h"

namespace edgeinfer {

// A panel this deep, and a block of rows, still fit the caches. Deeper products go in several passes.
inline constexpr size_t kMostPassDepth = 384;
// Of each of the fewest equal passes.
inline size_t PassDepth(size_t depth) {
  return depth <= kMostPassDepth ? depth : RoundUp<size_t>(CeilDiv(depth, CeilDiv(depth, kMostPassDepth)), 16);
}

// One matrix of weights where the model has it. Its depth runs over `taps` x `channels`.
struct WeightMatrix {
  const std::byte* data;
  size_t columns;
  size_t channels;
  size_t taps;
  bool by_column;  // [column][channel][tap] if so, else [channel][column] with one tap.
};

// Of int8 weights.
int32_t ColumnSum(const WeightMatrix& original, size_t column);

// Fills panel[tap * channels + channel][width] with the float32 columns from `first` on, and zeros past the last.
void CopyPanel(const WeightMatrix& original, size_t first, size_t width, float* panel);

// Matrices of one size, in the panels that Tiles::gemm reads.
class PackedMatrices {
 public:
  PackedMatrices(const Tiles& tiles, size_t count, size_t depth, size_t columns);
  // One float32 matrix, packed into the memory of `weights`, which `original` describes. Fresh memory would cost more
  // than the packing does.
  PackedMatrices(const Tiles& tiles, const WeightMatrix& original, Tensor weights);

  // Until Seal(), reals are float32 whatever the tiles are.
  void Pack(size_t matrix, const WeightMatrix& original);
  float* FloatPanel(size_t matrix, size_t column) { return packed_.data<float>() + Offset(matrix, column); }
  size_t PanelWidth(size_t column) const { return std::min(tiles_.panel, padded_columns_ - column); }
  void Seal();

  size_t byte_count() const { return static_cast<size_t>(packed_.byte_count() + last_panel_.byte_count()); }
  size_t matrix_size() const { return depth_ * padded_columns_; }

  // Of the first matrix.
  const std::byte* Panel(size_t column) const;

  // Completes `job` with the panels from `column` on, and runs it.
  void Multiply(size_t matrix, size_t column, GemmJob job) const;

 private:
  size_t Offset(size_t matrix, size_t column) const { return matrix * matrix_size() + column * depth_; }
  // From `column` on. A matrix that was packed in place may have its last panel elsewhere.
  const std::byte* Panels(size_t matrix, size_t column) const {
    return packed_.bytes() + Offset(matrix, column) * tiles_.element_size;
  }
  void PackInt8Panel(const WeightMatrix& original, size_t first, int8_t* panel) const;
  void MultiplyInPasses(const std::byte* panels, GemmJob job) const;

  const Tiles& tiles_;
  bool is_int8_;
  bool has_lowest_weight_ = false;
  size_t depth_;
  size_t padded_columns_;
  Tensor packed_;
  Tensor last_panel_;  // Only if packing in place left no room for its padding.
};

// A matrix per group, in the layer's own memory if it may be overwritten. `original` describes the first group.
PackedMatrices PackLayer(const Tiles& tiles, const ConvLayer& layer, WeightMatrix original);

}  // namespace edgeinfer
