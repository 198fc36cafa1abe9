// A window is separable: its rows are combined once, across the whole width, and then its columns.
#include "kernels/pooling.h"

#include <vector>

#include "kernels/loops/loops.h"
#include "kernels/plane.h"

namespace edgeinfer {
namespace {

// The taps of one window that lie on the input.
struct Taps {
  Taps(const WindowAxis& a, int64_t position) {
    const int64_t start = a.Source(position, 0);
    const int64_t skipped = start < 0 ? CeilDiv(-start, a.dilation) : 0;
    first = start + skipped * a.dilation;
    count = first < a.input ? std::min(a.kernel - skipped, CeilDiv(a.input - first, a.dilation)) : 0;
    with_padding = std::min(a.kernel, CeilDiv(a.input + a.pad_end - start, a.dilation));
  }

  int64_t first;
  int64_t count;
  int64_t with_padding;
};

class PoolKernel : public Kernel {
 public:
  PoolKernel(const Window& window, PoolKind kind) : window_(window), kind_(kind) {}
  std::string_view name() const override { return "vector/pool"; }

  std::optional<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& threads) override {
    plane_ = Plane(window_, in[0].shape());
    if (!FindTaps(plane_.rows, rows_) || !FindTaps(plane_.columns, columns_)) return std::nullopt;
    line_ = RoundUp<int64_t>(plane_.columns.input * plane_.channels, 16);
    return threads.size() * line_ * static_cast<int64_t>(sizeof(float));
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const int64_t rows = plane_.batch * plane_.rows.output;
    const int64_t parts = workspace.threads.size();
    workspace.threads.ParallelFor(parts, out[0].count() * plane_.taps() * kElementWork / parts,
                                  [&](int64_t begin, int64_t end) {
                                    float* line = reinterpret_cast<float*>(workspace.scratch) + begin * line_;
                                    for (int64_t row = rows * begin / parts; row < rows * end / parts; ++row)
                                      PoolRow(in[0].data<float>(), out[0].data<float>(), row, line);
                                  });
  }

 private:
  // False if a window lies wholly in the padding.
  static bool FindTaps(const WindowAxis& axis, std::vector<Taps>& taps) {
    taps.clear();
    for (int64_t position = 0; position < axis.output; ++position) {
      if (taps.emplace_back(axis, position).count <= 0) return false;
    }
    return true;
  }

  void Combine(const float* x, float* y, const Taps& taps, int64_t dilation, int64_t length) const {
    const int64_t divisor = kind_ == PoolKind::kMax ? 1 : kind_ == PoolKind::kAverage ? taps.count : taps.with_padding;
    loops_.reduce_columns(kind_ == PoolKind::kMax ? ReduceLoop::kMax : ReduceLoop::kSum, x + taps.first * length, y,
                          static_cast<size_t>(taps.count), static_cast<size_t>(dilation * length),
                          static_cast<size_t>(length), 1 / static_cast<float>(divisor));
  }

  void PoolRow(const float* x, float* y, int64_t row, float* line) const {
    const int64_t width = plane_.columns.input * plane_.channels;
    Combine(x + row / plane_.rows.output * plane_.rows.input * width, line,
            rows_[static_cast<size_t>(row % plane_.rows.output)], plane_.rows.dilation, width);
    y += row * plane_.columns.output * plane_.channels;
    for (const Taps& taps : columns_) {
      Combine(line, y, taps, plane_.columns.dilation, plane_.channels);
      y += plane_.channels;
    }
  }

  const Loops& loops_ = BestLoops();
  Window window_;
  PoolKind kind_;
  Plane plane_;
  std::vector<Taps> rows_;
  std::vector<Taps> columns_;
  int64_t line_ = 0;
};

}  // namespace

KernelPtr MakePoolKernel(const Window& window, PoolKind kind) { return std::make_unique<PoolKernel>(window, kind); }

}  // namespace edgeinfer
