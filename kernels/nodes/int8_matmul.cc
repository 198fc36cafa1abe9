// The tiles give the sum of x w. The zero points are taken away before and after:
//   sum (x - zx) (w - zw) = sum x w - zx sum (w - zw) - zw sum x
#include "kernels/nodes/int8_matmul.h"

#include <algorithm>

#include "base/memory.h"
#include "kernels/gemm/column_split.h"
#include "kernels/gemm/packed_matrices.h"
#include "kernels/micro/loops/loops.h"
#include "kernels/nodes/window_taps.h"
#include "kernels/platform/cpu.h"

namespace edgeinfer {
namespace {

// As that of the same data with its sign flipped to int8. Unsigned, as are the sums, which may wrap on their way.
uint32_t SignedZeroPoint(DType dtype, const Tensor* zero_points, size_t i) {
  const bool given = zero_points != nullptr && zero_points->defined();
  const int64_t zero = given ? zero_points->Integer(zero_points->count() == 1 ? 0 : static_cast<int64_t>(i)) : 0;
  return static_cast<uint32_t>(dtype == DType::kUint8 ? zero - 128 : zero);
}

class Int8MatMul : public CopyableKernel<Int8MatMul> {
 public:
  Int8MatMul(const WeightMatrix& original, DType weight_type, const Tensor& zero_points, Int8MatMulInputs inputs,
             const std::optional<Window>& window)
      : inputs_(inputs),
        window_(window),
        depth_(original.channels * original.taps),
        columns_(original.columns),
        weights_(tiles_, 1, depth_, columns_) {
    weights_.Pack(0, original);
    for (size_t column = 0; column < columns_; ++column) {
      zero_points_.push_back(SignedZeroPoint(weight_type, &zero_points, column));
      const auto sum = static_cast<uint32_t>(ColumnSum(original, column));
      weight_sums_.push_back(sum - zero_points_.back() * static_cast<uint32_t>(depth_));
      offset_terms_.push_back(sum * static_cast<uint32_t>(tiles_.gemm_input_offset));
    }
    if (std::all_of(zero_points_.begin(), zero_points_.end(), [](uint32_t zero) { return zero == 0; }))
      zero_points_.clear();
  }

  std::string_view name() const override { return "tiles/matmul-int8"; }
  bool Packs(size_t input) const override { return input == 1; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& threads) override {
    const auto room = [](int64_t bytes) { return RoundUp<int64_t>(bytes + int64_t{kOverreadBytes}, kAlignment); };
    starts_.resize(RoundUp(columns_, tiles_.lanes));
    if (window_) gatherer_ = WindowGatherer(Plane(*window_, in[0].shape()), 1, 1);
    flipped_bytes_ = in[0].dtype() == DType::kUint8 ? room(in[0].count()) : 0;
    gathered_bytes_ = window_ ? room(static_cast<int64_t>(block_rows_) * static_cast<int64_t>(depth_)) : 0;
    return flipped_bytes_ + threads.size() * gathered_bytes_;
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const auto* x = in[0].data<int8_t>();
    if (in[0].dtype() == DType::kUint8) {
      loops_.flip_sign(in[0].data<uint8_t>(), reinterpret_cast<uint8_t*>(workspace.scratch), ToSize(in[0].count()));
      x = reinterpret_cast<const int8_t*>(workspace.scratch);
    }
    const uint32_t zero = InputZeroPoint(in);
    for (size_t column = 0; column < columns_; ++column)
      starts_[column] = -zero * weight_sums_[column] - offset_terms_[column];
    const size_t rows = ToSize(out[0].count()) / columns_;
    const auto parts = static_cast<size_t>(workspace.threads.size());
    const bool splits_columns = SplitsColumns(tiles_, rows, columns_, parts, kRowReadWork);
    const int64_t work = (out[0].count() / workspace.threads.size() + 1) * static_cast<int64_t>(depth_);
    workspace.threads.ParallelFor(workspace.threads.size(), work, [&](int64_t begin, int64_t end) {
      for (auto part = static_cast<size_t>(begin); part < static_cast<size_t>(end); ++part) {
        Multiply(in, x, out[0].data<uint32_t>(),
                 workspace.scratch + flipped_bytes_ + static_cast<int64_t>(part) * gathered_bytes_,
                 splits_columns ? Interval{0, rows} : Interval{0, rows}.Share(part, parts, tiles_.rows),
                 splits_columns ? Interval{0, columns_}.Share(part, parts, tiles_.panel) : Interval{0, columns_});
      }
    });
  }

 private:
  uint32_t InputZeroPoint(Inputs in) const {
    return SignedZeroPoint(in[0].dtype(), in.has(inputs_.zero_point) ? &in[inputs_.zero_point] : nullptr, 0);
  }

  void Multiply(Inputs in, const int8_t* x, uint32_t* y, std::byte* gathered, Interval rows, Interval columns) const {
    for (size_t first = rows.begin; first < rows.end && !columns.empty(); first += block_rows_) {
      const size_t count = std::min(block_rows_, rows.end - first);
      if (window_) {
        gatherer_.Gather(reinterpret_cast<const std::byte*>(x), static_cast<int64_t>(first),
                         static_cast<int64_t>(count), 0, static_cast<std::byte>(InputZeroPoint(in) & UINT8_MAX),
                         gathered);
      }
      const int8_t* block = window_ ? reinterpret_cast<const int8_t*>(gathered) : x + first * depth_;
      weights_.Multiply(0, columns.begin,
                        {.a = block,
                         .a_stride = depth_,
                         .depth = depth_,
                         .bias = starts_.data() + columns.begin,
                         .y = y + first * columns_ + columns.begin,
                         .y_stride = columns_,
                         .rows = count,
                         .columns = columns.size()});
      for (size_t row = first; row < first + count; ++row)
        FinishRow(in, block + (row - first) * depth_, y + row * columns_ + columns.begin, columns);
    }
  }

  void FinishRow(Inputs in, const int8_t* x, uint32_t* y, Interval columns) const {
    if (!zero_points_.empty()) loops_.subtract_row_term(x, depth_, &zero_points_[columns.begin], y, columns.size());
    if (!in.has(inputs_.factor)) return;
    const size_t step = in[inputs_.factor].count() == 1 ? 0 : 1;
    loops_.scale_sums(y, in[inputs_.factor].data<float>() + step * columns.begin, step,
                      in.has(inputs_.bias) ? in[inputs_.bias].data<float>() + columns.begin : nullptr, columns.size());
  }

  const Loops& loops_ = BestLoops();
  const Tiles& tiles_ = *loops_.int8_tiles;
  Int8MatMulInputs inputs_;
  std::optional<Window> window_;  // Without one, the input is the matrix as it is.
  size_t depth_;
  size_t columns_;
  size_t block_rows_ = RoundUp(NearCache().bytes / 8 / (depth_ + 256) + 1, tiles_.rows);
  PackedMatrices weights_;
  std::vector<uint32_t> zero_points_;  // Empty if all are zero.
  std::vector<uint32_t> weight_sums_;
  std::vector<uint32_t> offset_terms_;  // What the tiles add by taking the input unsigned.
  std::vector<uint32_t> starts_;
  WindowGatherer gatherer_;
  int64_t flipped_bytes_ = 0;
  int64_t gathered_bytes_ = 0;  // Per thread.
};

}  // namespace

KernelChoice MakeInt8MatMulKernel(const Tensor& weights, bool weights_by_output, const Tensor& zero_points,
                                  Int8MatMulInputs inputs, const std::optional<Window>& window) {
  if (weights.count() == 0) return kEmptyWeights;
  const size_t count = ToSize(weights.count());
  Tensor signed_weights = weights;
  if (weights.dtype() == DType::kUint8) {
    signed_weights = Tensor(DType::kInt8, weights.shape());
    BestLoops().flip_sign(weights.data<uint8_t>(), signed_weights.data<uint8_t>(), count);
  }
  const size_t columns = ToSize(weights.dim(weights_by_output ? 0 : 1));
  const size_t taps = window ? ToSize(ElementCount(window->kernel)) : 1;
  return std::make_unique<Int8MatMul>(
      WeightMatrix{signed_weights.bytes(), columns, count / columns / taps, taps, weights_by_output}, weights.dtype(),
      zero_points, inputs, window);
}

}  // namespace edgeinfer
