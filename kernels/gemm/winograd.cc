// 3x3 convolutions by Winograd's method: a tile of 2x2 or 4x4 outputs takes 16 or 36 matrix products in place of 36
// or 144, on transformed weights that are 1.8 or 4 times as large. A block of tiles goes through three steps:
//   1. Transform each tile's 4x4 or 6x6 input pixels into as many points.
//   2. For a panel of output channels, multiply each point's values by that point's transformed weights.
//   3. Transform each tile's products back, apply the epilogue, and go on to the next panel. A tile in which step 1
//      found a NaN or an outlier is computed directly instead, so that the value stays within its own windows.
// Few weights are stored transformed, and each thread has blocks of its own. Many are streamed: they come from memory
// as the model has them, and step 2 transforms them in the cache. The threads then divide step 1 of a block by tiles,
// and the rest by panels.
#include <array>
#include <cmath>

#include "base/memory.h"
#include "kernels/chains/epilogue.h"
#include "kernels/gemm/column_split.h"
#include "kernels/gemm/packed_matrices.h"
#include "kernels/gemm/winograd_plan.h"

namespace edgeinfer {
namespace {

constexpr size_t kMostBlockTiles = WinogradPlan::kMostBlockTiles;
// What transforming an input costs, in multiply-adds per point.
constexpr size_t kInputTransformWork = 12;

class Winograd : public Stage {
 public:
  Winograd(const Tiles& micro, const ConvLayer& layer, const EpilogueSteps& epilogue, WinogradMethod method)
      : micro_(micro),
        transforms_(method.side == 4 ? micro.winograd_4x4 : micro.winograd_2x2),
        side_(method.side),
        streams_(method.streams_weights),
        points_((side_ + 2) * (side_ + 2)),
        inputs_(ToSize(layer.weights.dim(1))),
        outputs_(ToSize(layer.weights.dim(0))),
        input_stride_(RoundUp(inputs_, micro.lanes)),
        panel_(std::min(micro.panel, RoundUp(outputs_, micro.lanes))),
        plan_(micro, method, inputs_, outputs_),
        taps_(PackLayer(micro, layer, {layer.weights.bytes(), outputs_, 9 * inputs_, 1, /*by_column=*/true})),
        epilogue_(micro, layer, epilogue, outputs_, 1, micro.lanes),
        zeros_(Tensor::Zeros(DType::kFloat32, {static_cast<int64_t>(std::max(input_stride_, panel_))})) {
    if (!streams_) StoreTransformedWeights();
    traits_ = {.name = side_ == 4 ? (streams_ ? "conv-winograd4-streamed" : "conv-winograd4")
                                  : (streams_ ? "conv-winograd2-streamed" : "conv-winograd2"),
               .channels = outputs_,
               .element_size = micro.element_size,
               .work_per_pixel = plan_.WorkPerTile() / static_cast<double>(side_ * side_),
               .weight_bytes = streams_ ? taps_.byte_count() : ToSize(stored_.byte_count()),
               .window = layer.window,
               .granule = side_,
               .runs_whole = streams_};
    for (size_t sharers = 1; !streams_ && sharers <= own_blocks_.size(); ++sharers)
      own_blocks_[sharers - 1] = plan_.Cheapest(kManyTiles, sharers).tiles;
  }

  size_t ScratchBytes(const StageShape& shape, size_t rows) const override {
    if (streams_) return ProductBytes(SharedBlock(shape)) + points_ / 2 * PointBytes(plan_.stream_depth(), panel_);
    // A job's rows need not start at a tile's, and each feature map has tiles of its own.
    const size_t tile_rows = rows % side_ == 0 && shape.out.batch == 1 ? rows / side_ + 1 : rows;
    const size_t tiles = std::min(OwnBlock(shape), tile_rows * CeilDiv(shape.out.width, side_));
    return ProductBytes(tiles) + BlockBytes(tiles);
  }

  size_t SharedBytes(const StageShape& shape) const override { return streams_ ? BlockBytes(SharedBlock(shape)) : 0; }

  size_t Phases(const StageShape& shape) const override {
    return streams_ ? 2 * CeilDiv(TilesOf(shape.out, {0, shape.out.rows()}).size(), SharedBlock(shape)) : 1;
  }

  void Run(const StageJob& job) const override {
    Interval tiles = TilesOf(job.shape.out, job.rows);
    Interval columns = {0, outputs_};
    if (streams_) {
      tiles = tiles.Share(job.phase / 2, job.phases / 2);
      const Block block = BlockAt(job.shared, tiles);
      if (job.phase % 2 == 0) return TransformInputs(job, block, tiles.Share(job.part, job.parts));
      return MultiplyAndWrite(job, block, columns.Share(job.part, job.parts, micro_.panel));
    }
    // Threads that divide the columns each transform every tile.
    if (tiles.size() < job.parts * micro_.rows &&
        SplitsColumns(micro_, tiles.size(), outputs_, job.parts, kInputTransformWork)) {
      columns = columns.Share(job.part, job.parts, micro_.panel);
    } else {
      tiles = tiles.Share(job.part, job.parts);
    }
    const size_t blocks = columns.empty() ? 0 : CeilDiv(tiles.size(), OwnBlock(job.shape));
    for (size_t i = 0; i < blocks; ++i) {
      // Whole register tiles are the fastest, but a last block of one or two rows would be slow.
      const Interval own = tiles.Share(i, blocks, tiles.size() % micro_.rows > 2 ? micro_.rows : 1);
      const Block block = BlockAt(job.scratch + ProductBytes(own.size()), own);
      TransformInputs(job, block, own);
      MultiplyAndWrite(job, block, columns);
    }
  }

 private:
  static constexpr double kManyTiles = 1 << 14;

  struct Corner {
    size_t image;
    size_t y;
    size_t x;
  };
  // The result of step 1.
  struct Block {
    Interval tiles;
    std::byte* points;  // A matrix each, with a row per tile.
    size_t point_bytes;
    bool* is_direct;  // Per tile.
  };
  using TileRows = std::array<const std::byte*, kMostWinogradSide>;  // Null in the padding.

  size_t OwnBlock(const StageShape& shape) const {
    return own_blocks_[std::min(shape.sharers, own_blocks_.size()) - 1];
  }
  size_t SharedBlock(const StageShape& shape) const {
    const size_t tiles = TilesOf(shape.out, {0, shape.out.rows()}).size();
    return std::min(tiles, plan_.Cheapest(static_cast<double>(tiles), shape.sharers).tiles);
  }

  // Of one point's matrix. The extra line keeps the points out of each other's cache set.
  size_t PointBytes(size_t rows, size_t stride) const { return rows * stride * micro_.element_size + kAlignment; }
  size_t ProductBytes(size_t tiles) const { return points_ * PointBytes(tiles, panel_); }
  size_t BlockBytes(size_t tiles) const { return points_ * PointBytes(tiles, input_stride_) + tiles * sizeof(bool); }
  Block BlockAt(std::byte* memory, Interval tiles) const {
    const size_t point_bytes = PointBytes(tiles.size(), input_stride_);
    return {tiles, memory, point_bytes, reinterpret_cast<bool*>(memory + points_ * point_bytes)};
  }

  // Tiles are numbered row by row, through all the feature maps.
  Interval TilesOf(const Extent& out, Interval rows) const {
    const size_t across = CeilDiv(out.width, side_);
    const auto tile_row = [&](size_t row) {
      return row / out.height * CeilDiv(out.height, side_) + row % out.height / side_;
    };
    return {tile_row(rows.begin) * across, (tile_row(rows.end - 1) + 1) * across};
  }

  // Calls visit(its number among `tiles`, its first output, whether it starts a row of them).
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

  // Half the points, for these input channels of the panel at `column`.
  void TransformWeights(size_t column, Interval channels, size_t half, std::byte* points, size_t point_bytes) const {
    const size_t width = taps_.PanelWidth(column);
    transforms_.weights({taps_.Panel(column) + channels.begin * 9 * width * micro_.element_size, channels.size(), width,
                         half, points, point_bytes / micro_.element_size});
  }

  size_t StoredOffset(size_t column) const { return column / micro_.panel * points_ * PointBytes(inputs_, panel_); }

  void StoreTransformedWeights() {
    stored_ = Tensor(DType::kUint8, {static_cast<int64_t>(StoredOffset(RoundUp(outputs_, micro_.panel)))});
    const size_t point_bytes = PointBytes(inputs_, panel_);
    for (size_t column = 0; column < outputs_; column += micro_.panel) {
      for (const size_t half : {0, 1}) {
        std::byte* points = stored_.bytes() + StoredOffset(column) + half * points_ / 2 * point_bytes;
        TransformWeights(column, {0, inputs_}, half, points, point_bytes);
      }
    }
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

  void TransformInputs(const StageJob& job, const Block& block, Interval tiles) const {
    const size_t first = tiles.begin - block.tiles.begin;
    WinogradInput input{.channels = inputs_, .point_stride = block.point_bytes / micro_.element_size};
    TileRows rows{};
    ForEachTile(job.shape.out, tiles, [&](size_t tile, const Corner& corner, bool starts_row) {
      if (starts_row) rows = RowsUnder(job, corner);
      LocatePixels(job, corner, rows, input);
      input.points = block.points + (first + tile) * input_stride_ * micro_.element_size;
      block.is_direct[first + tile] = !transforms_.input(input);
    });
  }

  // Leaves the products of the panel at `column` at the start of `scratch`.
  void Multiply(const Block& block, size_t column, std::byte* scratch) const {
    const size_t size = micro_.element_size;
    const size_t width = taps_.PanelWidth(column);
    const size_t depth = streams_ ? plan_.stream_depth() : inputs_;
    const size_t weight_bytes = PointBytes(depth, panel_);
    const size_t product_bytes = PointBytes(block.tiles.size(), panel_);
    const size_t points_at_once = streams_ ? points_ / 2 : points_;
    std::byte* streamed = scratch + ProductBytes(block.tiles.size());
    GemmJob job = {.a_stride = input_stride_,
                   .b = streams_ ? streamed : stored_.bytes() + StoredOffset(column),
                   .y_stride = width,
                   .rows = block.tiles.size(),
                   .columns = width,
                   .finish = {.min = -HUGE_VALF, .max = HUGE_VALF},
                   .series = {points_at_once - 1, block.point_bytes / size, weight_bytes / size, product_bytes / size}};
    for (size_t first = 0; first < inputs_; first += depth) {
      job.depth = std::min(depth, inputs_ - first);
      job.bias = first == 0 ? zeros_.bytes() : nullptr;
      for (size_t point = 0; point < points_; point += points_at_once) {
        if (streams_) TransformWeights(column, {first, first + job.depth}, point > 0 ? 1 : 0, streamed, weight_bytes);
        job.a = block.points + point * block.point_bytes + first * size;
        job.y = scratch + point * product_bytes;
        micro_.gemm(job);
      }
    }
  }

  WinogradTile Destination(const StageJob& job, const Corner& corner) const {
    const Extent& out = job.shape.out;
    WinogradTile tile{.columns = std::min(side_, out.width - corner.x)};
    for (size_t i = 0; i < side_; ++i) {
      const size_t row = corner.image * out.height + corner.y + i;
      if (corner.y + i >= out.height || row < job.rows.begin || row >= job.rows.end) continue;
      tile.rows[i] = job.out.At(row * out.width + corner.x);
      if (epilogue_.adds_second()) tile.addend_rows[i] = job.second.At(row * out.width + corner.x);
    }
    return tile;
  }

  // Steps 2 and 3.
  void MultiplyAndWrite(const StageJob& job, const Block& block, Interval columns) const {
    const size_t size = micro_.element_size;
    std::array<Corner, kMostBlockTiles> corners;
    std::array<WinogradTile, kMostBlockTiles> tiles;
    ForEachTile(job.shape.out, block.tiles, [&](size_t i, const Corner& corner, bool /*starts_row*/) {
      corners[i] = corner;
      tiles[i] = Destination(job, corner);
    });
    WinogradOutput output{.point_stride = PointBytes(block.tiles.size(), panel_) / size,
                          .y_stride = job.out.stride,
                          .finish = epilogue_.FinishFor(0, 0)};
    output.finish.addend = job.second.data;
    output.finish.addend_stride = job.second.stride;
    for (size_t column = columns.begin; column < columns.end; column += micro_.panel) {
      Multiply(block, column, job.scratch);
      output.first_channel = column;
      output.channels = std::min(micro_.panel, columns.end - column);
      output.bias = epilogue_.Bias(0, column);
      for (size_t i = 0; i < block.tiles.size(); ++i) {
        output.points = job.scratch + i * taps_.PanelWidth(column) * size;
        if (!block.is_direct[i]) {
          transforms_.output(output, tiles[i]);
          continue;
        }
        WinogradInput input{.channels = inputs_};
        LocatePixels(job, corners[i], RowsUnder(job, corners[i]), input);
        transforms_.direct(input, taps_.Panel(column), output, tiles[i]);
      }
    }
    if (!epilogue_.activates() || columns.empty()) return;
    for (size_t first = 0, end = 1; first < block.tiles.size(); first = end++) {
      while (end < block.tiles.size() && corners[end].x > 0) ++end;
      const size_t pixels = corners[end - 1].x + tiles[end - 1].columns - corners[first].x;
      for (void* row : tiles[first].rows) {
        if (row != nullptr)
          epilogue_.Activate(static_cast<std::byte*>(row) + columns.begin * size, job.out.stride, pixels,
                             columns.size());
      }
    }
  }

  const Tiles& micro_;
  WinogradTransforms transforms_;
  size_t side_;
  bool streams_;
  size_t points_;
  size_t inputs_;
  size_t outputs_;
  size_t input_stride_;
  size_t panel_;  // The widest.
  WinogradPlan plan_;
  std::array<size_t, 4> own_blocks_{};  // By the number of threads in the cache.
  PackedMatrices taps_;                 // The model's weights, with the nine taps of a channel together.
  Tensor stored_;                       // By panel, and then by point.
  Epilogue epilogue_;
  Tensor zeros_;  // For pixels in the padding, and to start sums.
};

}  // namespace

StagePtr MakeWinogradStage(const Tiles& tiles, const ConvLayer& layer, const EpilogueSteps& epilogue,
                           WinogradMethod method) {
  return std::make_shared<Winograd>(tiles, layer, epilogue, method);
}

}  // namespace edgeinfer
