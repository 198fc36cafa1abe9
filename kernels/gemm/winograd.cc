// 3x3 convolutions by Winograd's method: a tile of 2x2 or 4x4 outputs takes 16 or 36 matrix products in place of 36
// or 144, on weights that are 1.8 or 4 times as large. Tiles go through three phases, a block at a time:
//   1. Transform each tile's 4x4 or 6x6 input pixels into as many points.
//   2. For each point, multiply the block's values by that point's transformed weights.
//   3. Transform each tile's products back, and apply the epilogue. A tile in which phase 1 found a NaN or an outlier
//      is computed directly instead, so that the value stays within its own windows.
#include <array>
#include <bitset>
#include <cmath>
#include <cstring>

#include "base/memory.h"
#include "kernels/chains/epilogue.h"
#include "kernels/gemm/column_split.h"
#include "kernels/gemm/packed_matrices.h"
#include "kernels/platform/cpu.h"

namespace edgeinfer {
namespace {

using Quad = float __attribute__((vector_size(16)));

// The polynomial of three weights at each interpolation point, divided by what the data transforms leave out.
template <size_t kSide>
__attribute__((always_inline)) inline std::array<Quad, kSide> AtPoints(Quad g0, Quad g1, Quad g2) {
  if constexpr (kSide == 4) {
    return {g0, (g0 + g2 + g1) * 0.5F, (g0 + g2 - g1) * 0.5F, g2};
  } else {
    const Quad near_even = g0 * (-2.0F / 3) + g2 * (-1.0F / 3);
    const Quad near_odd = g1 * (kWinogradNear * -2 / 3);
    const Quad far_even = g0 * (1.0F / 6) + g2 * (1.0F / 3);
    const Quad far_odd = g1 * (kWinogradFar / 6);
    return {g0, near_even + near_odd, near_even - near_odd, far_even + far_odd, far_even - far_odd, g2};
  }
}

// From the 9 planes of `taps` to a plane per point, column by column. Each plane has `size` elements.
template <size_t kSide>
void TransformWeights(const float* taps, size_t size, float* points, size_t point_stride) {
  // The planes of the result may all fall in one set of the cache, so each gets several whole lines at a time.
  constexpr size_t kQuads = 32;
  std::array<std::array<Quad, kQuads>, kSide * kSide> block;
  for (size_t first = 0; first < size; first += 4 * kQuads) {
    const size_t quads = std::min(kQuads, (size - first) / 4);
    for (size_t q = 0; q < quads; ++q) {
      const auto tap = [&](size_t t) { return *reinterpret_cast<const Quad*>(taps + t * size + first + 4 * q); };
      const std::array rows = {AtPoints<kSide>(tap(0), tap(1), tap(2)), AtPoints<kSide>(tap(3), tap(4), tap(5)),
                               AtPoints<kSide>(tap(6), tap(7), tap(8))};
#pragma GCC unroll 6
      for (size_t j = 0; j < kSide; ++j) {
        const std::array column = AtPoints<kSide>(rows[0][j], rows[1][j], rows[2][j]);
#pragma GCC unroll 6
        for (size_t i = 0; i < kSide; ++i) block[j * kSide + i][q] = column[i];
      }
    }
    for (size_t point = 0; point < block.size(); ++point)
      std::memcpy(points + point * point_stride + first, block[point].data(), quads * sizeof(Quad));
  }
}

// The share of the cache that the weights and a block may fill.
constexpr double kCacheShareForWinograd = 0.8;
constexpr double kMostCachedTiles = 32;
// Weights that do not stay in the cache come from memory once per block, so blocks are then larger.
constexpr size_t kMostBlockTiles = 72;
// What transforming an input costs, in multiply-adds per point.
constexpr size_t kInputTransformWork = 12;

// How many tiles go through the three phases together.
struct Blocking {
  Blocking(const Tiles& micro, size_t side, size_t inputs, size_t outputs) {
    const auto point_bytes = static_cast<double>((side + 2) * (side + 2) * micro.element_size);
    weight_bytes = point_bytes * static_cast<double>(inputs) * static_cast<double>(outputs);
    tile_bytes = point_bytes * static_cast<double>(inputs + outputs);
    const double room = (kCacheShareForWinograd * static_cast<double>(NearCache().bytes) - weight_bytes) / tile_bytes;
    stays_in_cache = room >= static_cast<double>(2 * micro.rows);
    tiles = (stays_in_cache ? static_cast<size_t>(std::min(room, kMostCachedTiles)) : kMostBlockTiles) / micro.rows *
            micro.rows;
  }

  double weight_bytes;
  double tile_bytes;
  bool stays_in_cache;
  size_t tiles;
};

// In multiply-adds. Starting and storing the sums of a product costs as much as three more inputs.
double WorkPerTile(size_t side, size_t inputs, size_t outputs) {
  constexpr double kSumOverhead = 3;
  const auto points = static_cast<double>((side + 2) * (side + 2));
  const double input_transform = side == 4 ? 320 : 90;  // Per channel.
  const double output_transform = side == 4 ? 240 : 80;
  const auto in = static_cast<double>(inputs);
  const auto out = static_cast<double>(outputs);
  return points * (in + kSumOverhead) * out + input_transform * in + output_transform * out;
}

class Winograd : public Stage {
 public:
  Winograd(const Tiles& micro, const ConvLayer& layer, const EpilogueSteps& epilogue, size_t side)
      : micro_(micro),
        transforms_(side == 4 ? micro.winograd_4x4 : micro.winograd_2x2),
        side_(side),
        points_((side + 2) * (side + 2)),
        inputs_(ToSize(layer.weights.dim(1))),
        outputs_(ToSize(layer.weights.dim(0))),
        input_stride_(RoundUp(inputs_, micro.lanes)),
        output_stride_(RoundUp(outputs_, micro.lanes)),
        block_(Blocking(micro, side, inputs_, outputs_).tiles),
        weights_(micro, points_, inputs_, outputs_),
        epilogue_(micro, layer, epilogue, outputs_, 1, micro.lanes),
        zeros_(Tensor::Zeros(DType::kFloat32, {static_cast<int64_t>(std::max(input_stride_, output_stride_))})) {
    Tensor taps(DType::kFloat32, {9, static_cast<int64_t>(inputs_), static_cast<int64_t>(micro.panel)});
    for (size_t column = 0; column < outputs_; column += micro.panel) {
      const size_t width = weights_.PanelWidth(column);
      CopyPanel({layer.weights.bytes(), outputs_, inputs_, 9, /*by_column=*/true}, column, width, taps.data<float>());
      (side == 4 ? TransformWeights<6> : TransformWeights<4>)(taps.data<float>(), inputs_ * width,
                                                              weights_.FloatPanel(0, column), weights_.matrix_size());
    }
    weights_.Seal();
    traits_ = {.name = side == 4 ? "conv-winograd4" : "conv-winograd2",
               .channels = outputs_,
               .element_size = micro.element_size,
               .work_per_pixel = WorkPerTile(side, inputs_, outputs_) / static_cast<double>(side * side),
               .weight_bytes = weights_.byte_count(),
               .window = layer.window,
               .granule = side};
  }

  size_t ScratchBytes(const StageShape& shape, size_t rows) const override {
    // A job's rows need not start at a tile's, and each feature map has tiles of its own.
    const size_t tile_rows = rows % side_ == 0 && shape.out.batch == 1 ? rows / side_ + 1 : rows;
    const size_t tiles = std::min(block_, tile_rows * CeilDiv(shape.out.width, side_));
    return points_ * (PointStride(tiles, input_stride_) + PointStride(tiles, output_stride_)) * micro_.element_size;
  }

  void Run(const StageJob& job) const override {
    const Extent& out = job.shape.out;
    const size_t across = CeilDiv(out.width, side_);
    const auto tile_row = [&](size_t row) {
      return row / out.height * CeilDiv(out.height, side_) + row % out.height / side_;
    };
    Interval tiles = {tile_row(job.rows.begin) * across, (tile_row(job.rows.end - 1) + 1) * across};
    Interval columns = {0, outputs_};
    if (SplitsColumns(micro_, tiles.size(), outputs_, job.parts, kInputTransformWork)) {
      columns = columns.Share(job.part, job.parts, micro_.panel);
    } else {
      tiles = tiles.Share(job.part, job.parts);
    }
    const size_t blocks = columns.empty() ? 0 : CeilDiv(tiles.size(), block_);
    for (size_t block = 0; block < blocks; ++block) RunBlock(job, tiles.Share(block, blocks, micro_.rows), columns);
  }

 private:
  struct Corner {
    size_t image;
    size_t y;
    size_t x;
  };
  using TileSet = std::bitset<kMostBlockTiles>;                      // By number in the block.
  using TileRows = std::array<const std::byte*, kMostWinogradSide>;  // Null in the padding.

  // The extra line keeps the points of a tile out of each other's cache set.
  size_t PointStride(size_t tiles, size_t stride) const { return tiles * stride + kAlignment / micro_.element_size; }

  // Calls visit(its number in the block, its first output).
  template <typename Visit>
  void ForEachTile(const Extent& out, Interval tiles, const Visit& visit) const {
    const size_t across = CeilDiv(out.width, side_);
    const size_t down = CeilDiv(out.height, side_);
    Corner corner = {tiles.begin / across / down, tiles.begin / across % down * side_, tiles.begin % across * side_};
    for (size_t i = 0; i < tiles.size(); ++i) {
      visit(i, corner, /*starts_row=*/i == 0 || corner.x == 0);
      corner.x += side_;
      if (corner.x >= out.width) corner = {corner.image, corner.y + side_, 0};
      if (corner.y >= out.height) corner = {corner.image + 1, 0, 0};
    }
  }

  void RunBlock(const StageJob& job, Interval tiles, Interval columns) const {
    const size_t size = micro_.element_size;
    const size_t product_stride = RoundUp(columns.size(), micro_.lanes);
    const size_t input_point = PointStride(tiles.size(), input_stride_);
    const size_t output_point = PointStride(tiles.size(), product_stride);
    std::byte* products = job.scratch + points_ * input_point * size;
    const TileSet direct = TransformInputs(job, tiles, input_point);
    GemmJob product = {.a_stride = input_stride_,
                       .depth = inputs_,
                       .bias = zeros_.bytes(),
                       .y_stride = product_stride,
                       .rows = tiles.size(),
                       .columns = product_stride,
                       .finish = {.min = -HUGE_VALF, .max = HUGE_VALF}};
    for (size_t point = 0; point < points_; ++point) {
      product.a = job.scratch + point * input_point * size;
      product.y = products + point * output_point * size;
      weights_.Multiply(point, columns.begin, product);
    }
    TransformOutputs(job, tiles, columns, products, output_point, direct);
  }

  TileRows RowsUnder(const StageJob& job, const Corner& corner) const {
    TileRows rows{};
    for (size_t i = 0; i < side_ + 2; ++i) rows[i] = job.InputRow(corner.image, job.shape.down.InputAt(corner.y + i));
    return rows;
  }

  void LocatePixels(const StageJob& job, const Corner& corner, const TileRows& rows, WinogradInput& input) const {
    const size_t pixel_bytes = job.in.byte_stride();
    const size_t span = side_ + 2;
    const auto left = static_cast<size_t>(job.shape.across.InputAt(corner.x));  // Wraps around in the padding.
    for (size_t i = 0; i < span; ++i) {
      const size_t end = rows[i] != nullptr ? job.shape.in.width : 0;
      for (size_t j = 0; j < span; ++j)
        input.pixels[i][j] = left + j < end ? rows[i] + (left + j) * pixel_bytes : zeros_.bytes();
    }
    // With at most two pixels of padding, the middle of a tile can only lie past the end of the input.
    const auto within = [](size_t place, ptrdiff_t first, size_t size) {
      return std::min(place, static_cast<size_t>(std::max<ptrdiff_t>(static_cast<ptrdiff_t>(size) - 1 - first, 0)));
    };
    for (size_t k = 0; k < 4; ++k) {
      input.middle[k] = input.pixels[within(2 + k / 2, job.shape.down.InputAt(corner.y), job.shape.in.height)]
                                    [within(2 + k % 2, job.shape.across.InputAt(corner.x), job.shape.in.width)];
    }
  }

  // Returns the tiles that must be computed directly.
  TileSet TransformInputs(const StageJob& job, Interval tiles, size_t point_stride) const {
    WinogradInput input{.channels = inputs_, .point_stride = point_stride};
    TileRows rows{};
    TileSet direct;
    ForEachTile(job.shape.out, tiles, [&](size_t tile, const Corner& corner, bool starts_row) {
      if (starts_row) rows = RowsUnder(job, corner);
      LocatePixels(job, corner, rows, input);
      input.points = job.scratch + tile * input_stride_ * micro_.element_size;
      if (!transforms_.input(input)) direct[tile] = true;
    });
    return direct;
  }

  void ConvolveDirectly(const StageJob& job, const Corner& corner, size_t column, const WinogradOutput& output) const {
    WinogradInput input{.channels = inputs_};
    LocatePixels(job, corner, RowsUnder(job, corner), input);
    transforms_.direct(input, {weights_.Panels(0, column), weights_.matrix_size()}, output);
  }

  void TransformOutputs(const StageJob& job, Interval tiles, Interval columns, const std::byte* products,
                        size_t point_stride, const TileSet& direct) const {
    const Extent& out = job.shape.out;
    WinogradOutput output{.point_stride = point_stride,
                          .channels = columns.size(),
                          .bias = epilogue_.Bias(0, columns.begin),
                          .y_stride = job.out.stride,
                          .finish = epilogue_.FinishFor(0, columns.begin)};
    output.finish.addend = job.second.data;
    output.finish.addend_stride = job.second.stride;
    ForEachTile(out, tiles, [&](size_t tile, const Corner& corner, bool /*starts_row*/) {
      for (size_t i = 0; i < side_; ++i) {
        const size_t row = corner.image * out.height + corner.y + i;
        const bool wanted = corner.y + i < out.height && row >= job.rows.begin && row < job.rows.end;
        output.rows[i] = wanted ? job.out.At(row * out.width + corner.x, columns.begin) : nullptr;
        if (wanted && epilogue_.adds_second())
          output.addend_rows[i] = job.second.At(row * out.width + corner.x, columns.begin);
      }
      output.points = products + tile * RoundUp(columns.size(), micro_.lanes) * micro_.element_size;
      output.columns = std::min(side_, out.width - corner.x);
      direct[tile] ? ConvolveDirectly(job, corner, columns.begin, output) : transforms_.output(output);
      for (size_t i = 0; epilogue_.activates() && i < side_; ++i) {
        if (output.rows[i] != nullptr)
          epilogue_.Activate(static_cast<std::byte*>(output.rows[i]), job.out.stride, output.columns, columns.size());
      }
    });
  }

  const Tiles& micro_;
  WinogradTransforms transforms_;
  size_t side_;
  size_t points_;
  size_t inputs_;
  size_t outputs_;
  size_t input_stride_;
  size_t output_stride_;
  size_t block_;
  PackedMatrices weights_;
  Epilogue epilogue_;
  Tensor zeros_;  // For pixels in the padding, and to start sums.
};

}  // namespace

double WinogradCost(const Tiles& micro, size_t side, size_t inputs, size_t outputs, const Extent& output) {
  const Blocking blocking(micro, side, inputs, outputs);
  const double tiles = static_cast<double>(output.batch) * static_cast<double>(CeilDiv(output.height, side)) *
                       static_cast<double>(CeilDiv(output.width, side));
  const double missed = blocking.stays_in_cache
                            ? blocking.weight_bytes
                            : std::ceil(tiles / static_cast<double>(blocking.tiles)) * blocking.weight_bytes +
                                  2 * tiles * blocking.tile_bytes;
  return tiles * WorkPerTile(side, inputs, outputs) + kWorkPerMissedByte * missed;
}

StagePtr MakeWinogradStage(const Tiles& micro, const ConvLayer& layer, const EpilogueSteps& epilogue, size_t side) {
  return std::make_shared<Winograd>(micro, layer, epilogue, side);
}

}  // namespace edgeinfer
