// Convolutions and dense layers as matrix products, in blocks that fit the cache.
//   1. Take a block of output pixels. Unless the window is 1x1, gather each pixel's window into a row of a matrix.
//   2. Multiply that by the packed weights; a deep product takes several passes over the taps.
//   3. In the last pass, apply the epilogue while the results are still in the cache.
#include <cmath>

#include "base/memory.h"
#include "kernels/chains/epilogue.h"
#include "kernels/gemm/column_split.h"
#include "kernels/gemm/packed_matrices.h"
#include "kernels/gemm/patches.h"
#include "kernels/platform/cpu.h"

namespace edgeinfer {
namespace {

constexpr size_t kFirstLevelBytes = 24 << 10;
constexpr size_t kFewestBlockRows = 10;
constexpr size_t kAmpleBlockRows = 48;
constexpr size_t kActivatedPanels = 4;
constexpr size_t kGatherWork = 8;  // Per element, in multiply-adds.

class GemmConv : public Stage {
 public:
  // `original` describes the first group.
  GemmConv(const Tiles& tiles, const ConvLayer& layer, const EpilogueSteps& epilogue, const WeightMatrix& original)
      : tiles_(tiles),
        groups_(ToSize(layer.groups)),
        inputs_(original.channels),
        outputs_(original.columns),
        taps_(original.taps),
        gathers_(!IsPointwise(layer.window)),
        weights_(PackLayer(tiles, layer, original)),
        epilogue_(tiles, layer, epilogue, groups_ * outputs_, groups_, tiles.lanes) {
    for (size_t column = 0; layer.quantization && column < groups_ * outputs_; ++column)
      epilogue_.AbsorbZeroPoint(column / outputs_, column % outputs_, ColumnSum(original, column));
    const bool is_dense = layer.window.rank() == 0;
    traits_.name = is_dense ? (layer.quantization ? "dense-int8" : "dense") : layer.quantization ? "conv-int8" : "conv";
    traits_.channels = groups_ * outputs_;
    traits_.element_size = tiles.element_size;
    traits_.work_per_pixel =
        static_cast<double>(traits_.channels) * (static_cast<double>(taps_ * inputs_) + epilogue_.work_per_output());
    traits_.weight_bytes = weights_.byte_count();
    if (gathers_) traits_.window = layer.window;
    if (!gathers_ && groups_ == 1) traits_.channel_step = std::max(tiles.panel, tiles.depthwise_lanes);
    ChooseBlocks(layer);
  }

  size_t ScratchBytes(const StageShape& shape, size_t rows) const override {
    if (!gathers_) return 0;
    return std::min(BlockRows(shape.sharers), rows * shape.out.width) * pass_taps_ * inputs_ * tiles_.element_size +
           kOverreadBytes;
  }

  void Run(const StageJob& job) const override {
    const size_t rows = job.pixels().size();
    size_t block_rows = BlockRows(job.shape.sharers);
    // Threads that divide the columns each gather every row. If they divide the rows, they read the same weights at
    // about the same time, and only the first of them misses.
    const bool splits_columns = (!gathers_ || rows <= block_rows) &&
                                SplitsColumns(tiles_, rows, outputs_, job.parts, gathers_ ? kGatherWork : kRowReadWork);
    if (splits_columns && !gathers_) block_rows = BlockRows(1);
    Interval columns = groups_ == 1 ? job.channels : Interval{0, outputs_};
    if (splits_columns) columns = columns.Share(job.part, job.parts, tiles_.panel);
    if (columns.empty()) return;
    ForEachRun(splits_columns ? job.pixels() : job.own_pixels(), {gathers_ ? &job.out : &job.in, &job.second, &job.out},
               [&](size_t first, size_t count) {
                 const size_t blocks = count <= block_rows ? 1 : CeilDiv(count, block_rows);
                 for (size_t block = 0; block < blocks; ++block) {
                   const Interval pixels = Interval{first, first + count}.Share(block, blocks, tiles_.rows);
                   for (size_t group = 0; group < groups_; ++group) RunBlock(job, pixels, group, columns);
                 }
               });
  }

 private:
  // Weights that stay in the cache can be read again for each small block. Others come from memory once per block, so
  // a block is then as large as the cache allows.
  void ChooseBlocks(const ConvLayer& layer) {
    const size_t row_taps = gathers_ ? ToSize(layer.window.kernel.back()) : 1;
    pass_taps_ = layer.quantization ? taps_ : std::clamp<size_t>(kMostPassDepth / inputs_, 1, taps_);
    if (pass_taps_ > row_taps) pass_taps_ -= pass_taps_ % row_taps;
    const size_t depth = gathers_ || layer.quantization ? pass_taps_ * inputs_ : PassDepth(inputs_);
    const size_t cache = NearCache().bytes;
    const size_t half_cache = cache / 2;
    const size_t row_bytes = (depth + outputs_ + (gathers_ ? inputs_ : 0)) * tiles_.element_size;
    const bool weights_stay = weights_.byte_count() <= half_cache;
    cached_rows_ =
        weights_stay ? (cache / 4 * 3 - weights_.byte_count()) / row_bytes : half_cache / (depth * tiles_.element_size);
    most_rows_ = weights_stay ? std::max(kFirstLevelBytes / row_bytes, kAmpleBlockRows) : cached_rows_;
    block_columns_ = weights_stay || !epilogue_.activates() ? outputs_ : kActivatedPanels * tiles_.panel;
  }

  // If this many threads each have rows of their own in the cache.
  size_t BlockRows(size_t sharers) const {
    const size_t rows = std::min(sharers == 1 ? cached_rows_ : cached_rows_ / sharers, most_rows_);
    return RoundUp(std::max(rows, kFewestBlockRows), tiles_.rows);
  }

  Interval PassAt(size_t tap) const { return {tap, std::min(tap + pass_taps_, taps_)}; }

  // The first pass from `tap` on that is not all padding, as most are in a widely dilated window; or else the end.
  size_t NextPass(const StageShape& shape, Interval pixels, size_t tap) const {
    while (tap < taps_ && pass_taps_ < taps_ && !MayReachInput(shape, pixels, PassAt(tap))) tap = PassAt(tap).end;
    return tap;
  }

  void RunBlock(const StageJob& job, Interval pixels, size_t group, Interval columns) const {
    GemmJob product{.y_stride = job.out.stride, .rows = pixels.size()};
    const size_t reached = NextPass(job.shape, pixels, 0);
    const size_t first = reached < taps_ ? reached : 0;  // The bias and the epilogue need a pass.
    for (size_t tap = first, next = 0; tap < taps_; tap = next) {
      next = NextPass(job.shape, pixels, PassAt(tap).end);
      const Patch patch = {
          PassAt(tap), {group * inputs_, (group + 1) * inputs_}, static_cast<std::byte>(epilogue_.input_zero_point())};
      if (gathers_) GatherPatches(job, pixels, patch, job.scratch);
      product.first = tap * inputs_;
      product.depth = patch.taps.size() * inputs_;
      product.a = gathers_ ? job.scratch : job.in.At(pixels.begin, patch.channels.begin);
      product.a_stride = gathers_ ? product.depth : job.in.stride;
      const bool is_last = next == taps_;
      for (size_t column = columns.begin; column < columns.end; column += block_columns_) {
        const size_t channel = group * outputs_ + column - job.channels.begin;
        std::byte* y = job.out.At(pixels.begin, channel);
        product.y = y;
        product.columns = std::min(block_columns_, columns.end - column);
        product.bias = tap == first ? epilogue_.Bias(group, column) : nullptr;
        product.finish = is_last ? epilogue_.FinishFor(group, column) : Finish{.min = -HUGE_VALF, .max = HUGE_VALF};
        if (is_last && epilogue_.adds_second()) {
          product.finish.addend = job.second.At(pixels.begin, channel);
          product.finish.addend_stride = job.second.stride;
        }
        weights_.Multiply(group, column, product);
        if (is_last) epilogue_.Activate(y, job.out.stride, pixels.size(), product.columns);
      }
    }
  }

  const Tiles& tiles_;
  size_t groups_;
  size_t inputs_;  // Per group, as are the outputs.
  size_t outputs_;
  size_t taps_;
  bool gathers_;  // Otherwise the input is the matrix as it is.
  PackedMatrices weights_;
  Epilogue epilogue_;
  size_t pass_taps_ = 1;
  size_t cached_rows_ = 0;  // Of all threads together.
  size_t most_rows_ = 0;
  size_t block_columns_ = 0;
};

}  // namespace

StagePtr MakeGemmConvStage(const Tiles& tiles, const ConvLayer& layer, const EpilogueSteps& epilogue) {
  const Tensor& w = layer.weights;
  return std::make_shared<GemmConv>(tiles, layer, epilogue,
                                    WeightMatrix{w.bytes(), ToSize(w.dim(0) / layer.groups), ToSize(w.dim(1)),
                                                 ToSize(w.count() / w.dim(0) / w.dim(1)), /*by_column=*/true});
}

StagePtr MakeDenseStage(const Tiles& tiles, const DenseLayer& layer, const EpilogueSteps& epilogue) {
  const Tensor& w = layer.weights;
  const size_t outputs = ToSize(w.dim(layer.weights_by_output ? 0 : 1));
  const ConvLayer pointwise = {.weights = w,
                               .bias = layer.bias,
                               .clamp = layer.clamp,
                               .quantization = layer.quantization,
                               .may_overwrite_weights = layer.may_overwrite_weights};
  return std::make_shared<GemmConv>(
      tiles, pointwise, epilogue,
      WeightMatrix{w.bytes(), outputs, ToSize(w.count()) / outputs, 1, layer.weights_by_output});
}

}  // namespace edgeinfer
