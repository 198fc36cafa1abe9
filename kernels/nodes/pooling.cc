#include "kernels/nodes/pooling.h"

#include <cmath>
#include <vector>

#include "base/memory.h"
#include "kernels/micro/loops/loops.h"
#include "kernels/micro/row_copy.h"
#include "kernels/nodes/window_taps.h"
#include "kernels/plane.h"

namespace edgeinfer {
namespace {

constexpr Refusal kWindowInPadding = {"a window lies wholly in the padding"};

struct PoolTaps : AxisTaps {
  PoolTaps(const WindowAxis& a, int64_t position)
      : AxisTaps(TapsAt(a, position)),
        with_padding(std::min(a.kernel, CeilDiv(a.input + a.pad_end - a.InputPosition(position, 0), a.dilation))) {}

  int64_t Divisor(PoolKind kind) const {
    return kind == PoolKind::kMax ? 1 : kind == PoolKind::kAverage ? count : with_padding;
  }

  int64_t with_padding;
};

class WindowedKernel : public Kernel {
 public:
  // Without a window, it is the whole feature map.
  WindowedKernel(const std::optional<Window>& window, PoolKind kind) : window_(window), kind_(kind) {}

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& threads) override {
    const Shape& shape = in[0].shape();
    if (in[0].count() == 0) return kEmptyInput;
    if (shape.size() < 3 || shape.size() > (in[0].dtype() == DType::kInt8 ? 4 : 5))
      return Refusal{"it has no spatial axis, or too many"};
    plane_ =
        Plane(window_ ? *window_ : Window().WithKernel(Shape(std::span(shape).subspan(1, shape.size() - 2))), shape);
    if (in[0].dtype() == DType::kInt8 && kind_ != PoolKind::kMax && plane_.taps() > INT32_MAX / UINT8_MAX)
      return Refusal{"the sum of a window could overflow int32"};
    if (!FindTaps(plane_.layers, layers_) || !FindTaps(plane_.rows, rows_) || !FindTaps(plane_.columns, columns_))
      return kWindowInPadding;
    line_bytes_ = RoundUp<int64_t>(plane_.columns.input * plane_.channels * 4, kAlignment);
    part_bytes_ = CheckedMul(line_bytes_, 1 + std::min(plane_.layers.kernel, plane_.layers.input));
    return threads.size() * part_bytes_;
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const int64_t image_bytes = in[0].byte_count() / plane_.batch;
    const int64_t row_bytes = out[0].byte_count() / plane_.output_rows();
    const auto pool = [&](int64_t part, int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const Plane::Row place = plane_.RowAt(row);
        PoolRow(in[0].bytes() + place.image * image_bytes, layers_[static_cast<size_t>(place.layer)],
                rows_[static_cast<size_t>(place.row)], out[0].bytes() + row * row_bytes,
                workspace.scratch + part * part_bytes_);
      }
    };
    workspace.threads.ForParts(plane_.output_rows(), row_bytes * plane_.taps(), pool);
  }

 protected:
  // `lines` has room for an input row of 32-bit values per layer of the window, and one more.
  virtual void PoolRow(const std::byte* image, const PoolTaps& layers, const PoolTaps& rows, std::byte* y,
                       std::byte* lines) const = 0;

  const Loops& loops_ = BestLoops();
  std::optional<Window> window_;
  PoolKind kind_;
  Plane plane_;
  std::vector<PoolTaps> columns_;
  int64_t line_bytes_ = 0;

 private:
  // False if a window lies wholly in the padding.
  static bool FindTaps(const WindowAxis& axis, std::vector<PoolTaps>& taps) {
    taps.clear();
    for (int64_t position = 0; position < axis.output; ++position) {
      if (taps.emplace_back(axis, position).count <= 0) return false;
    }
    return true;
  }

  std::vector<PoolTaps> layers_;
  std::vector<PoolTaps> rows_;
  int64_t part_bytes_ = 0;
};

// A window is separable: its rows and layers are combined once, across the whole width, and then its columns.
class FloatPool : public CopyableKernel<FloatPool, WindowedKernel> {
 public:
  using CopyableKernel::CopyableKernel;
  std::string_view name() const override { return "vector/pool"; }

 private:
  void Combine(const float* x, float* y, const PoolTaps& taps, int64_t step, int64_t length) const {
    reduce_(x, y, static_cast<size_t>(taps.count), static_cast<size_t>(step), static_cast<size_t>(length),
            1 / static_cast<double>(taps.Divisor(kind_)));
  }

  void PoolRow(const std::byte* image, const PoolTaps& layers, const PoolTaps& rows, std::byte* y,
               std::byte* lines) const override {
    const int64_t width = plane_.columns.input * plane_.channels;
    const int64_t line_step = line_bytes_ / int64_t{sizeof(float)};
    auto* line = reinterpret_cast<float*>(lines);
    float* spare = line + line_step;
    const bool has_layers = plane_.layers.kernel > 1;
    for (int64_t i = 0; i < layers.count; ++i) {
      Combine(reinterpret_cast<const float*>(image) +
                  plane_.InputPixel(0, layers.Input(i), rows.first_input) * plane_.channels,
              has_layers ? spare + i * line_step : line, rows, plane_.rows.dilation * width, width);
    }
    if (has_layers) Combine(spare, line, layers, line_step, width);
    PoolAcross(line, spare, reinterpret_cast<float*>(y));
  }

  // Whole windows go together, as one long row. With a stride that also gives the windows between them, which is
  // quicker than going one by one only if pixels are short.
  void PoolAcross(const float* line, float* spare, float* y) const {
    constexpr int64_t kMostSkippedElements = 48;
    const WindowAxis& across = plane_.columns;
    const int64_t channels = plane_.channels;
    const int64_t pixel_bytes = channels * int64_t{sizeof(float)};
    const bool joins = (across.stride - 1) * channels <= kMostSkippedElements;
    for (int64_t column = 0, count = 1; column < across.output; column += count, y += count * channels) {
      const PoolTaps& taps = columns_[static_cast<size_t>(column)];
      count =
          joins && taps.count == across.kernel
              ? std::min((across.input - across.span() - taps.first_input) / across.stride + 1, across.output - column)
              : 1;
      const bool skips = count > 1 && across.stride > 1;
      Combine(line + taps.first_input * channels, skips ? spare : y, taps, across.dilation * channels,
              ((count - 1) * across.stride + 1) * channels);
      if (!skips) continue;
      CopyRows(reinterpret_cast<const std::byte*>(spare), static_cast<ptrdiff_t>(across.stride * pixel_bytes),
               reinterpret_cast<std::byte*>(y), static_cast<ptrdiff_t>(pixel_bytes), static_cast<size_t>(count),
               static_cast<size_t>(pixel_bytes));
    }
  }

  decltype(Reducer::columns) reduce_ =
      loops_.reducer(kind_ == PoolKind::kMax ? ReduceLoop::kMax : ReduceLoop::kSum, LoopType::kFloat32).columns;
};

// For channels-first data, a band of one plane at a time:
//   1. Combine the input rows under each output row into a line, whose margins stand for the padding.
//   2. Combine neighbours along all the lines at once, as if the stride were 1.
//   3. Pick the results that the stride asks for.
class PlanarPool : public CopyableKernel<PlanarPool> {
 public:
  PlanarPool(const Window& window, PoolKind kind) : window_(window), kind_(kind) {}
  std::string_view name() const override { return "vector/pool"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& threads) override {
    constexpr int64_t kBandElements = 2048;
    constexpr int64_t kMostMargin = 1 << 16;
    if (in[0].count() == 0) return kEmptyInput;
    Shape planes(std::span(in[0].shape()).subspan(1));
    planes[0] *= in[0].dim(0);
    planes.push_back(1);
    plane_ = Plane(window_, planes);
    const WindowAxis& across = plane_.columns;
    line_step_ = std::max(across.pad_begin + across.input, (across.output - 1) * across.stride + across.span());
    if (line_step_ - across.input > kMostMargin) return Refusal{"its padding is too wide"};
    std::vector<PoolSpan> columns;
    if (!FindSpans(plane_.layers, plane_.rows.input * across.input, layers_) ||
        !FindSpans(plane_.rows, across.input, rows_) || !FindSpans(across, 1, columns))
      return kWindowInPadding;
    shares_.clear();
    for (const PoolSpan& column : columns) shares_.push_back(column.share);
    band_ = std::clamp<int64_t>(kBandElements / line_step_, 1, plane_.rows.output);
    half_bytes_ = RoundUp<int64_t>(band_ * line_step_ * int64_t{sizeof(float)}, kAlignment);
    return 2 * half_bytes_ * threads.size();
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const auto pool = [&](int64_t part, int64_t begin, int64_t end) {
      auto* lines = reinterpret_cast<float*>(workspace.scratch + 2 * part * half_bytes_);
      std::fill_n(lines, band_ * line_step_, kind_ == PoolKind::kMax ? -HUGE_VALF : 0);
      for (int64_t row = begin, count = 0; row < end; row += count) {
        const Plane::Row place = plane_.RowAt(row);
        count = std::min({band_, end - row, plane_.rows.output - place.row});
        PoolBand(in[0], place, static_cast<size_t>(count), lines, out[0].data<float>() + row * plane_.columns.output);
      }
    };
    workspace.threads.ForParts(plane_.output_rows(),
                               line_step_ * (plane_.taps() / plane_.columns.kernel + kElementWork), pool);
  }

 private:
  bool FindSpans(const WindowAxis& axis, int64_t step, std::vector<PoolSpan>& spans) const {
    spans.clear();
    for (int64_t position = 0; position < axis.output; ++position) {
      const PoolTaps taps(axis, position);
      if (taps.count == 0) return false;
      spans.push_back(
          {ToSize(taps.first_input * step), ToSize(taps.count), 1 / static_cast<float>(taps.Divisor(kind_))});
    }
    return true;
  }

  void PoolBand(const Tensor& x, const Plane::Row& place, size_t count, float* lines, float* y) const {
    constexpr int64_t kLongStride = 16;
    const WindowAxis& across = plane_.columns;
    const auto line_step = static_cast<size_t>(line_step_);
    const auto stride = static_cast<size_t>(across.stride);
    const auto taps = static_cast<size_t>(across.kernel);
    loops_.pool_down(loop_, {.x = x.data<float>() + plane_.InputPixel(place.image, 0, 0),
                             .width = static_cast<size_t>(across.input),
                             .layers = layers_[static_cast<size_t>(place.layer)],
                             .layer_step = static_cast<size_t>(plane_.InputPixel(0, plane_.layers.dilation, 0)),
                             .rows = rows_.data() + place.row,
                             .row_step = static_cast<size_t>(plane_.rows.dilation * across.input),
                             .count = count,
                             .lines = lines + across.pad_begin,
                             .line_step = line_step});
    // Most of step 2 would be wasted.
    if (across.stride >= kLongStride && across.dilation == 1) {
      for (size_t line = 0; line < count; ++line) {
        for (size_t i = 0; i < shares_.size(); ++i)
          reducer_.rows(lines + line * line_step + i * stride, y++, 1, taps, shares_[i]);
      }
      return;
    }
    float* windows = lines + half_bytes_ / int64_t{sizeof(float)};
    reducer_.columns(lines, windows, taps, static_cast<size_t>(across.dilation),
                     (count - 1) * line_step + (shares_.size() - 1) * stride + 1, 1);
    loops_.pick_columns(windows, line_step, stride, shares_.data(), y, count, shares_.size());
  }

  const Loops& loops_ = BestLoops();
  Window window_;
  PoolKind kind_;
  ReduceLoop loop_ = kind_ == PoolKind::kMax ? ReduceLoop::kMax : ReduceLoop::kSum;
  Reducer reducer_ = loops_.reducer(loop_, LoopType::kFloat32);
  Plane plane_;
  std::vector<PoolSpan> layers_;
  std::vector<PoolSpan> rows_;
  std::vector<float> shares_;  // Per output column.
  int64_t line_step_ = 0;
  int64_t band_ = 0;
  int64_t half_bytes_ = 0;
};

class Int8Pool : public CopyableKernel<Int8Pool, WindowedKernel> {
 public:
  Int8Pool(const std::optional<Window>& window, PoolKind kind, const Int8Scaling& input, const Int8Scaling& output)
      : CopyableKernel(window, kind), input_(input), output_(output) {}
  std::string_view name() const override { return "vector/pool-int8"; }

 private:
  void PoolRow(const std::byte* image, const PoolTaps& /*layers*/, const PoolTaps& rows, std::byte* out,
               std::byte* line) const override {
    const auto channels = static_cast<size_t>(plane_.channels);
    const size_t width = static_cast<size_t>(plane_.columns.input) * channels;
    const size_t row_step = static_cast<size_t>(plane_.rows.dilation) * width;
    const size_t column_step = static_cast<size_t>(plane_.columns.dilation) * channels;
    const int8_t* x = reinterpret_cast<const int8_t*>(image) + static_cast<size_t>(rows.first_input) * width;
    auto* y = reinterpret_cast<int8_t*>(out);
    auto* tops = reinterpret_cast<int8_t*>(line);
    auto* sums = reinterpret_cast<int32_t*>(line);
    if (kind_ == PoolKind::kMax) {
      std::fill_n(tops, width, INT8_MIN);
      std::fill_n(y, columns_.size() * channels, INT8_MIN);
      loops_.max_int8(x, tops, static_cast<size_t>(rows.count), row_step, width);
    }
    for (const PoolTaps& taps : columns_) {
      const size_t first = static_cast<size_t>(taps.first_input) * channels;
      if (kind_ == PoolKind::kMax) {
        loops_.max_int8(tops + first, y, static_cast<size_t>(taps.count), column_step, channels);
      } else {
        std::fill_n(sums, channels, 0);
        for (size_t k = 0; k < static_cast<size_t>(rows.count); ++k)
          loops_.sum_int8(x + k * row_step + first, sums, static_cast<size_t>(taps.count), column_step, channels);
        loops_.requantize(
            sums, y, channels, static_cast<int32_t>(-rows.count * taps.count * input_.zero_point),
            input_.scale / (output_.scale * static_cast<float>(rows.Divisor(kind_) * taps.Divisor(kind_))),
            output_.zero_point);
      }
      y += channels;
    }
  }

  Int8Scaling input_;
  Int8Scaling output_;
};

}  // namespace

KernelPtr MakePoolKernel(const Window& window, PoolKind kind) { return std::make_unique<FloatPool>(window, kind); }

KernelPtr MakePlanarPoolKernel(const Window& window, PoolKind kind) {
  return std::make_unique<PlanarPool>(window, kind);
}

KernelPtr MakeInt8PoolKernel(const std::optional<Window>& window, PoolKind kind, const Int8Scaling& input,
                             const Int8Scaling& output) {
  return std::make_unique<Int8Pool>(window, kind, input, output);
}

}  // namespace edgeinfer
