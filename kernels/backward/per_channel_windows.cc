// Windows that treat each channel by itself: depthwise convolutions with both their gradients, and the pools'
// gradients.
#include <algorithm>

#include "kernels/backward/kernels.h"
#include "kernels/backward/multiplier.h"
#include "kernels/backward/tap_runs.h"

namespace edgeinfer {
namespace {

// Walks the lines of one map, and lists for each run of pixels what it reads in the other.
class LineWalk {
 public:
  LineWalk() = default;
  LineWalk(const Plane& plane, bool over_wide)
      : plane_(plane),
        rows_(plane.rows, over_wide),
        columns_(plane.columns, over_wide),
        channels_(ToSize(plane.channels)),
        source_height_(ToSize(over_wide ? plane.rows.output : plane.rows.input)),
        source_width_(ToSize(over_wide ? plane.columns.output : plane.columns.input)) {}

  const Plane& plane() const { return plane_; }
  int64_t height() const { return std::ssize(rows_.run_of); }
  int64_t lines() const { return plane_.batch * height(); }
  int64_t LineWork() const { return std::ssize(columns_.run_of) * plane_.channels * (plane_.taps() + kElementWork); }
  // What ForEachRun() needs for its list of taps.
  size_t TapFloats() const { return WholeVectors(ToSize(plane_.taps()) * sizeof(DepthwiseTap) / sizeof(float)); }

  // Calls visit(job, the run's first pixel, counted over the whole batch).
  template <typename Visit>
  void ForEachRun(int64_t begin, int64_t end, const float* source, float* scratch, const Visit& visit) const {
    auto* taps = reinterpret_cast<DepthwiseTap*>(scratch);
    const size_t height = rows_.run_of.size();
    for (auto line = static_cast<size_t>(begin); line < static_cast<size_t>(end); ++line) {
      for (const TapRun& run : columns_.runs) {
        size_t count = 0;
        for (const AxisTap& row : rows_.at(line % height).taps) {
          const size_t start = (line / height * source_height_ + rows_.Source(line % height, row)) * source_width_;
          for (const AxisTap& column : run.taps) {
            taps[count++] = {source + (start + column.source) * channels_,
                             (row.index * static_cast<size_t>(plane_.columns.kernel) + column.index) * channels_};
          }
        }
        visit(TapsJob{taps, count, columns_.source_step * channels_, columns_.step * channels_, run.count, channels_},
              line * columns_.run_of.size() + run.first);
      }
    }
  }

 private:
  Plane plane_;
  AxisRuns rows_;
  AxisRuns columns_;
  size_t channels_ = 0;
  size_t source_height_ = 0;
  size_t source_width_ = 0;
};

class DepthwiseProductKernel : public CopyableKernel<DepthwiseProductKernel> {
 public:
  explicit DepthwiseProductKernel(const ConvTask& task) : task_(task), channels_(ToSize(task.groups)) {}
  std::string_view name() const override { return "vector/depthwise-product"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs out, ThreadPool& threads) override {
    if (in[0].count() == 0 || in[1].count() == 0) return kEmptyInput;
    walk_ = LineWalk(PlaneOf(task_, in, out), task_.result == ConvTask::kWide);
    taps_ = ToSize(walk_.plane().taps());
    size_ = WholeVectors(taps_ * channels_);
    return FloatBytes(static_cast<int64_t>(kMostPartialSums * size_ + threads.size() * walk_.TapFloats()));
  }

  // In scratch the weights lie by tap, and are followed by the bias; or there is one such set for each partial sum.
  void Run(Inputs in, Outputs out, Workspace workspace) override {
    auto* weights = reinterpret_cast<float*>(workspace.scratch);
    const auto taps_of = [&](int64_t thread) {
      return weights + kMostPartialSums * size_ + thread * walk_.TapFloats();
    };
    const auto* x = in[0].data<float>();
    auto* y = out[0].data<float>();
    if (task_.result != ConvTask::kWeights) {
      float* bias = weights + size_;
      loops_.transpose({in[1].data<float>(), taps_, weights, channels_, channels_, taps_});
      loops_.copy_vectors({in.has(2) ? in[2].data<float>() : nullptr, 0, bias, 0, 1, channels_});
      return workspace.threads.ForParts(
          walk_.lines(), walk_.LineWork(), [&](int64_t thread, int64_t begin, int64_t end) {
            walk_.ForEachRun(begin, end, x, taps_of(thread), [&](const TapsJob& job, size_t pixel) {
              loops_.depthwise(job, weights, bias, y + pixel * channels_);
            });
          });
    }
    constexpr auto kParts = static_cast<int64_t>(kMostPartialSums);
    std::fill_n(weights, kMostPartialSums * size_, 0.0F);
    const int64_t work = walk_.lines() * walk_.LineWork() / kParts;
    workspace.threads.ForParts(kParts, work, [&](int64_t thread, int64_t begin, int64_t end) {
      for (int64_t part = begin; part < end; ++part) {
        walk_.ForEachRun(walk_.lines() * part / kParts, walk_.lines() * (part + 1) / kParts, x, taps_of(thread),
                         [&](const TapsJob& job, size_t pixel) {
                           loops_.depthwise_weights(job, weights + part * size_,
                                                    in[1].data<float>() + pixel * channels_);
                         });
      }
    });
    loops_.add_rows({weights + size_, size_, weights, 0, kMostPartialSums - 1, size_});
    loops_.transpose({weights, channels_, y, taps_, taps_, channels_});
  }

 private:
  const BackwardLoops& loops_ = BestBackwardLoops();
  ConvTask task_;
  size_t channels_;
  LineWalk walk_;
  size_t taps_ = 0;
  size_t size_ = 0;
};

class PoolGradientKernel : public CopyableKernel<PoolGradientKernel> {
 public:
  PoolGradientKernel(const Window& window, bool count_padding) : window_(window), count_padding_(count_padding) {}
  std::string_view name() const override { return "vector/pool-gradient"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs out, ThreadPool& threads) override {
    if (in[0].count() == 0) return kEmptyInput;
    walk_ = LineWalk(Plane(window_, out[0].shape()), /*over_wide=*/false);
    return FloatBytes(static_cast<int64_t>(walk_.TapFloats()) * threads.size());
  }

  // Windows overlap, so a thread takes whole images.
  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const Plane& plane = walk_.plane();
    const size_t channels = ToSize(plane.channels);
    auto* dx = out[0].data<float>();
    const float* x = in.has(2) ? in[2].data<float>() : dx;
    const auto add_run = [&](const TapsJob& job, size_t pixel) {
      const float* gradient = in[0].data<float>() + pixel * channels;
      if (in.has(2)) return loops_.max_pool_gradient(job, x, in[3].data<float>() + pixel * channels, gradient, dx);
      // Only the last window of a line can overhang the padding, and then it has another divisor.
      TapsJob part = job;
      part.pixels = job.pixels - 1;
      loops_.average_pool_gradient(part, x, Share(job, pixel), gradient, dx);
      part.pixels = 1;
      const size_t last = job.pixels - 1;
      loops_.average_pool_gradient(part, x, Share(job, pixel + last), gradient + last * channels,
                                   dx + last * job.x_step);
    };
    const int64_t image_size = out[0].count() / plane.batch;
    workspace.threads.ForParts(
        plane.batch, walk_.height() * walk_.LineWork(), [&](int64_t thread, int64_t begin, int64_t end) {
          float* taps = reinterpret_cast<float*>(workspace.scratch) + thread * walk_.TapFloats();
          for (int64_t image = begin; image < end; ++image) {
            std::fill_n(dx + image * image_size, image_size, 0.0F);
            walk_.ForEachRun(image * walk_.height(), (image + 1) * walk_.height(), x, taps, add_run);
          }
        });
  }

 private:
  float Share(const TapsJob& job, size_t pixel) const {
    if (!count_padding_) return 1 / static_cast<float>(std::max<size_t>(job.tap_count, 1));
    const Plane& plane = walk_.plane();
    int64_t count = 1;
    auto rest = static_cast<int64_t>(pixel);
    for (const WindowAxis* a : {&plane.columns, &plane.rows}) {
      count *= std::min(a->kernel, CeilDiv(a->input + a->pad_end - a->InputPosition(rest % a->output, 0), a->dilation));
      rest /= a->output;
    }
    return 1 / static_cast<float>(count);
  }

  const BackwardLoops& loops_ = BestBackwardLoops();
  Window window_;
  bool count_padding_;
  LineWalk walk_;
};

}  // namespace

KernelPtr MakeDepthwiseProductKernel(const ConvTask& task) { return std::make_unique<DepthwiseProductKernel>(task); }

KernelPtr MakePoolGradientKernel(const Window& window, bool count_padding) {
  return std::make_unique<PoolGradientKernel>(window, count_padding);
}

}  // namespace edgeinfer
