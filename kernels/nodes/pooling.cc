#include "kernels/nodes/pooling.h"

#include <vector>

#include "base/memory.h"
#include "kernels/micro/loops/loops.h"
#include "kernels/plane.h"

namespace edgeinfer {
namespace {

// The taps of one window that lie on the input.
struct Taps {
  Taps(const WindowAxis& a, int64_t position) {
    const int64_t start = a.InputPosition(position, 0);
    const int64_t skipped = start < 0 ? CeilDiv(-start, a.dilation) : 0;
    first = start + skipped * a.dilation;
    count = first < a.input ? std::min(a.kernel - skipped, CeilDiv(a.input - first, a.dilation)) : 0;
    with_padding = std::min(a.kernel, CeilDiv(a.input + a.pad_end - start, a.dilation));
  }

  int64_t first;
  int64_t count;
  int64_t with_padding;
};

class WindowedKernel : public Kernel {
 public:
  // Without a window, it is the whole feature map.
  WindowedKernel(const std::optional<Window>& window, PoolKind kind) : window_(window), kind_(kind) {}

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& threads) override {
    const Shape& shape = in[0].shape();
    if (in[0].count() == 0) return kEmptyInput;
    if (shape.size() < 3 || shape.size() > 4) return Refusal{"it does not have one or two spatial axes"};
    plane_ =
        Plane(window_ ? *window_ : Window().WithKernel(Shape(std::span(shape).subspan(1, shape.size() - 2))), shape);
    if (in[0].dtype() == DType::kInt8 && kind_ != PoolKind::kMax && plane_.taps() > INT32_MAX / UINT8_MAX)
      return Refusal{"the sum of a window could overflow int32"};
    if (!FindTaps(plane_.rows, rows_) || !FindTaps(plane_.columns, columns_))
      return Refusal{"a window lies wholly in the padding"};
    line_bytes_ = RoundUp<int64_t>(plane_.columns.input * plane_.channels * 4, kAlignment);
    return threads.size() * line_bytes_;
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const int64_t image_bytes = in[0].byte_count() / plane_.batch;
    const int64_t row_bytes = out[0].byte_count() / plane_.batch / plane_.rows.output;
    workspace.threads.ForParts(plane_.batch * plane_.rows.output, row_bytes * plane_.taps(),
                               [&](int64_t part, int64_t begin, int64_t end) {
                                 for (int64_t row = begin; row < end; ++row) {
                                   PoolRow(in[0].bytes() + row / plane_.rows.output * image_bytes,
                                           rows_[static_cast<size_t>(row % plane_.rows.output)],
                                           out[0].bytes() + row * row_bytes, workspace.scratch + part * line_bytes_);
                                 }
                               });
  }

 protected:
  // `line` has room for one input row of 32-bit values.
  virtual void PoolRow(const std::byte* image, const Taps& rows, std::byte* y, std::byte* line) const = 0;

  int64_t Divisor(const Taps& taps) const {
    return kind_ == PoolKind::kMax ? 1 : kind_ == PoolKind::kAverage ? taps.count : taps.with_padding;
  }

  const Loops& loops_ = BestLoops();
  std::optional<Window> window_;
  PoolKind kind_;
  Plane plane_;
  std::vector<Taps> columns_;

 private:
  // False if a window lies wholly in the padding.
  static bool FindTaps(const WindowAxis& axis, std::vector<Taps>& taps) {
    taps.clear();
    for (int64_t position = 0; position < axis.output; ++position) {
      if (taps.emplace_back(axis, position).count <= 0) return false;
    }
    return true;
  }

  std::vector<Taps> rows_;
  int64_t line_bytes_ = 0;
};

// A window is separable: its rows are combined once, across the whole width, and then its columns.
class FloatPool : public CopyableKernel<FloatPool, WindowedKernel> {
 public:
  using CopyableKernel::CopyableKernel;
  std::string_view name() const override { return "vector/pool"; }

 private:
  void Combine(const std::byte* x, std::byte* y, const Taps& taps, int64_t dilation, int64_t length) const {
    loops_.reduce_columns(kind_ == PoolKind::kMax ? ReduceLoop::kMax : ReduceLoop::kSum,
                          reinterpret_cast<const float*>(x) + taps.first * length, reinterpret_cast<float*>(y),
                          static_cast<size_t>(taps.count), static_cast<size_t>(dilation * length),
                          static_cast<size_t>(length), 1 / static_cast<float>(Divisor(taps)));
  }

  void PoolRow(const std::byte* image, const Taps& rows, std::byte* y, std::byte* line) const override {
    Combine(image, line, rows, plane_.rows.dilation, plane_.columns.input * plane_.channels);
    for (const Taps& taps : columns_) {
      Combine(line, y, taps, plane_.columns.dilation, plane_.channels);
      y += static_cast<size_t>(plane_.channels) * sizeof(float);
    }
  }
};

class Int8Pool : public CopyableKernel<Int8Pool, WindowedKernel> {
 public:
  Int8Pool(const std::optional<Window>& window, PoolKind kind, const Int8Scaling& input, const Int8Scaling& output)
      : CopyableKernel(window, kind), input_(input), output_(output) {}
  std::string_view name() const override { return "vector/pool-int8"; }

 private:
  void PoolRow(const std::byte* image, const Taps& rows, std::byte* out, std::byte* line) const override {
    const auto channels = static_cast<size_t>(plane_.channels);
    const size_t width = static_cast<size_t>(plane_.columns.input) * channels;
    const size_t row_step = static_cast<size_t>(plane_.rows.dilation) * width;
    const size_t column_step = static_cast<size_t>(plane_.columns.dilation) * channels;
    const int8_t* x = reinterpret_cast<const int8_t*>(image) + static_cast<size_t>(rows.first) * width;
    auto* y = reinterpret_cast<int8_t*>(out);
    auto* tops = reinterpret_cast<int8_t*>(line);
    auto* sums = reinterpret_cast<int32_t*>(line);
    if (kind_ == PoolKind::kMax) {
      std::fill_n(tops, width, INT8_MIN);
      std::fill_n(y, columns_.size() * channels, INT8_MIN);
      loops_.max_int8(x, tops, static_cast<size_t>(rows.count), row_step, width);
    }
    for (const Taps& taps : columns_) {
      const size_t first = static_cast<size_t>(taps.first) * channels;
      if (kind_ == PoolKind::kMax) {
        loops_.max_int8(tops + first, y, static_cast<size_t>(taps.count), column_step, channels);
      } else {
        std::fill_n(sums, channels, 0);
        for (size_t k = 0; k < static_cast<size_t>(rows.count); ++k)
          loops_.sum_int8(x + k * row_step + first, sums, static_cast<size_t>(taps.count), column_step, channels);
        loops_.requantize(sums, y, channels, static_cast<int32_t>(-rows.count * taps.count * input_.zero_point),
                          input_.scale / (output_.scale * static_cast<float>(Divisor(rows) * Divisor(taps))),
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

KernelPtr MakeInt8PoolKernel(const std::optional<Window>& window, PoolKind kind, const Int8Scaling& input,
                             const Int8Scaling& output) {
  return std::make_unique<Int8Pool>(window, kind, input, output);
}

}  // namespace edgeinfer
