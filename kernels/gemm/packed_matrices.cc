// Packs weights into panels: strips of a few columns in which the weights of one step in depth lie together, so that a
// micro-kernel reads them in order. Float32 weights that nothing else reads are packed in their own memory.
#include "kernels/gemm/packed_matrices.h"

#include <array>
#include <cmath>
#include <cstring>
#include <utility>
#include <vector>

#include "kernels/chains/epilogue.h"

namespace edgeinfer {
namespace {

using Quad = float __attribute__((vector_size(16)));

std::array<Quad, 4> Transposed(const std::array<Quad, 4>& x) {
  const Quad low01 = __builtin_shufflevector(x[0], x[1], 0, 4, 1, 5);
  const Quad low23 = __builtin_shufflevector(x[2], x[3], 0, 4, 1, 5);
  const Quad high01 = __builtin_shufflevector(x[0], x[1], 2, 6, 3, 7);
  const Quad high23 = __builtin_shufflevector(x[2], x[3], 2, 6, 3, 7);
  return {__builtin_shufflevector(low01, low23, 0, 1, 4, 5), __builtin_shufflevector(low01, low23, 2, 3, 6, 7),
          __builtin_shufflevector(high01, high23, 0, 1, 4, 5), __builtin_shufflevector(high01, high23, 2, 3, 6, 7)};
}

// Where in the depth each weight of a column goes, in the model's order.
std::vector<size_t> DepthOrder(const WeightMatrix& original) {
  std::vector<size_t> order(original.channels * original.taps);
  for (size_t channel = 0, i = 0; channel < original.channels; ++channel) {
    for (size_t tap = 0; tap < original.taps; ++tap) order[i++] = tap * original.channels + channel;
  }
  return order;
}

// This is most of the time that loading a model takes, so it moves blocks of 4 x 4, a cache line's width at a time.
void TransposeColumns(const std::byte* x, const std::vector<size_t>& order, size_t columns, size_t width,
                      float* panel) {
  constexpr size_t kLine = 16;
  const size_t depth = order.size();
  const size_t block_columns = columns / 4 * 4;
  const size_t block_depth = depth / 4 * 4;
  const auto at = [&](size_t column, size_t i) { return x + (column * depth + i) * sizeof(float); };
  for (size_t line = 0; line < block_columns; line += kLine) {
    for (size_t i = 0; i < block_depth; i += 4) {
      const std::array<float*, 4> to = {panel + order[i] * width, panel + order[i + 1] * width,
                                        panel + order[i + 2] * width, panel + order[i + 3] * width};
      for (size_t column = line; column < std::min(line + kLine, block_columns); column += 4) {
        std::array<Quad, 4> block;
#pragma GCC unroll 4
        for (size_t k = 0; k < 4; ++k) std::memcpy(&block[k], at(column + k, i), sizeof(Quad));
        block = Transposed(block);
#pragma GCC unroll 4
        for (size_t k = 0; k < 4; ++k) std::memcpy(to[k] + column, &block[k], sizeof(Quad));
      }
    }
  }
  for (size_t column = 0; column < columns; ++column) {
    for (size_t i = column < block_columns ? block_depth : 0; i < depth; ++i)
      std::memcpy(panel + order[i] * width + column, at(column, i), sizeof(float));
  }
}

}  // namespace

int32_t ColumnSum(const WeightMatrix& original, size_t column) {
  const size_t depth = original.channels * original.taps;
  const auto* x = reinterpret_cast<const int8_t*>(original.data) + column * (original.by_column ? depth : 1);
  const size_t step = original.by_column ? 1 : original.columns;
  uint32_t sum = 0;
  for (size_t k = 0; k < depth; ++k) sum += static_cast<uint32_t>(x[k * step]);
  return static_cast<int32_t>(sum);
}

void CopyPanel(const WeightMatrix& original, size_t first, size_t width, float* panel) {
  const size_t depth = original.channels * original.taps;
  const size_t columns = std::min(width, original.columns - first);
  if (columns < width) std::fill_n(panel, depth * width, 0.0F);
  if (original.by_column)
    return TransposeColumns(original.data + first * depth * sizeof(float), DepthOrder(original), columns, width, panel);
  for (size_t k = 0; k < depth; ++k)
    std::memcpy(panel + k * width, original.data + (k * original.columns + first) * sizeof(float),
                columns * sizeof(float));
}

PackedMatrices::PackedMatrices(const Tiles& tiles, size_t count, size_t depth, size_t columns)
    : tiles_(tiles),
      is_int8_(tiles.weight_position != nullptr),
      depth_(is_int8_ ? RoundUp(depth, kInt8DepthStep) : depth),
      padded_columns_(RoundUp(columns, tiles.lanes)),
      packed_(is_int8_ ? DType::kInt8 : DType::kFloat32,
              {static_cast<int64_t>(count), static_cast<int64_t>(depth_), static_cast<int64_t>(padded_columns_)}) {}

PackedMatrices::PackedMatrices(const Tiles& tiles, const WeightMatrix& original, Tensor weights)
    : tiles_(tiles),
      is_int8_(false),
      depth_(original.channels * original.taps),
      padded_columns_(RoundUp(original.columns, tiles.lanes)),
      packed_(std::move(weights)) {
  size_t columns = original.columns;
  if (columns < padded_columns_) {
    columns -= columns % tiles.panel;
    last_panel_ = Tensor(DType::kFloat32, {static_cast<int64_t>(depth_), static_cast<int64_t>(PanelWidth(columns))});
    CopyPanel(original, columns, PanelWidth(columns), last_panel_.data<float>());
  }
  // Columns that lie together turn into their own panel. Otherwise every panel needs the whole matrix.
  const size_t batch = original.by_column ? std::min(tiles.panel, columns) : original.columns;
  Tensor copy(DType::kFloat32, {static_cast<int64_t>(depth_), static_cast<int64_t>(batch)});
  for (size_t first = 0; first < columns; first += batch) {
    const WeightMatrix part = {copy.bytes(), std::min(batch, original.columns - first), original.channels,
                               original.taps, original.by_column};
    std::memcpy(copy.bytes(), FloatPanel(0, first), part.columns * depth_ * sizeof(float));
    for (size_t column = first; column < std::min(first + batch, columns); column += tiles.panel)
      CopyPanel(part, column - first, PanelWidth(column), FloatPanel(0, column));
  }
}

void PackedMatrices::Pack(size_t matrix, const WeightMatrix& original) {
  if (is_int8_ && std::memchr(original.data, INT8_MIN, original.columns * original.channels * original.taps) != nullptr)
    has_lowest_weight_ = true;
  for (size_t column = 0; column < original.columns; column += tiles_.panel) {
    is_int8_ ? PackInt8Panel(original, column, packed_.data<int8_t>() + Offset(matrix, column))
             : CopyPanel(original, column, PanelWidth(column), FloatPanel(matrix, column));
  }
}

void PackedMatrices::PackInt8Panel(const WeightMatrix& original, size_t first, int8_t* panel) const {
  const size_t width = PanelWidth(first);
  // The place of each of a step's weights for four columns.
  std::array<size_t, 4 * kInt8DepthStep> places{};
  for (size_t round = 0; round < 4; ++round) {
    for (size_t byte = 0; byte < 16; ++byte) places[tiles_.weight_position(round, byte)] = round * 4 * width + byte;
  }
  std::fill_n(panel, depth_ * width, 0);
  const std::vector<size_t> order = DepthOrder(original);
  const size_t step = original.by_column ? 1 : original.columns;
  for (size_t column = 0; column < std::min(width, original.columns - first); ++column) {
    const auto* x =
        reinterpret_cast<const int8_t*>(original.data) + (first + column) * (original.by_column ? order.size() : 1);
    int8_t* y = panel + column / 4 * 16;
    const size_t* own_places = places.data() + column % 4 * kInt8DepthStep;
    for (const size_t k : order) {
      y[(k - k % kInt8DepthStep) * width + own_places[k % kInt8DepthStep]] = *x;
      x += step;
    }
  }
}

void PackedMatrices::Seal() {
  if (!is_int8_) packed_ = InTypeOf(tiles_, packed_);
}

const std::byte* PackedMatrices::Panel(size_t column) const {
  const bool is_apart = last_panel_.defined() && column + tiles_.panel >= padded_columns_;
  return is_apart ? last_panel_.bytes() : Panels(0, column);
}

void PackedMatrices::Multiply(size_t matrix, size_t column, GemmJob job) const {
  const std::byte* panels = Panels(matrix, column);
  const size_t before_last =
      last_panel_.defined() ? padded_columns_ - ToSize(last_panel_.dim(1)) - column : job.columns;
  if (job.columns <= before_last) return MultiplyInPasses(panels, job);
  GemmJob last = job;
  job.columns = before_last;
  if (job.columns > 0) MultiplyInPasses(panels, job);
  last.columns -= before_last;
  last.y = static_cast<float*>(last.y) + before_last;
  for (const void** row : {&last.bias, &last.finish.addend}) {
    if (*row != nullptr) *row = static_cast<const float*>(*row) + before_last;
  }
  MultiplyInPasses(last_panel_.bytes(), last);
}

void PackedMatrices::MultiplyInPasses(const std::byte* panels, GemmJob job) const {
  job.b = panels;
  job.panel_depth = depth_;
  if (has_lowest_weight_) return tiles_.gemm_with_lowest_weight(job);
  if (is_int8_ || job.depth <= kMostPassDepth) return tiles_.gemm(job);
  const Finish finish = job.finish;
  const size_t end = job.first + job.depth;
  const size_t pass = PassDepth(job.depth);
  for (; job.first < end; job.first += pass, job.bias = nullptr) {
    job.depth = std::min(pass, end - job.first);
    job.finish = job.first + pass >= end ? finish : Finish{.min = -HUGE_VALF, .max = HUGE_VALF};
    tiles_.gemm(job);
    job.a = static_cast<const std::byte*>(job.a) + job.depth * tiles_.element_size;
  }
}

PackedMatrices PackLayer(const Tiles& tiles, const ConvLayer& layer, WeightMatrix original) {
  const size_t groups = ToSize(layer.groups);
  if (layer.may_overwrite_weights && groups == 1 && tiles.element_size == sizeof(float))
    return {tiles, original, layer.weights};
  PackedMatrices packed(tiles, groups, original.taps * original.channels, original.columns);
  for (size_t group = 0; group < groups; ++group, original.data += ToSize(layer.weights.byte_count()) / groups)
    packed.Pack(group, original);
  packed.Seal();
  return packed;
}

}  // namespace edgeinfer
