// Each kernel lists the pixels that an output weighs, once for all the channels.
#include "kernels/nodes/sampling.h"

#include <array>
#include <cmath>

namespace edgeinfer {
namespace {

class GridSampleKernel : public CopyableKernel<GridSampleKernel> {
 public:
  explicit GridSampleKernel(const GridAxis& axis) : axis_(axis) {}
  std::string_view name() const override { return "vector/grid-sample"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& /*threads*/) override {
    constexpr int64_t kLongestExactAxis = 1 << 22;
    if (in[0].count() == 0) return kEmptyInput;
    if (in[0].count() > INT32_MAX / 2) return kTooManyElements;
    taps_ = 1;
    for (size_t axis = 1; axis + 1 < in[0].rank(); ++axis) {
      if ((taps_ *= axis_.taps) > kMostTaps) return Refusal{"each of its outputs weighs more than 16 pixels"};
      if (in[0].dim(axis) > kLongestExactAxis) return Refusal{"an axis is too long for float32 to count"};
    }
    return 0;
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    constexpr int64_t kBlock = kGridBlock;
    const int64_t channels = in[0].shape().back();
    const int64_t points = out[0].count() / out[0].dim(0) / channels;
    const int64_t blocks = CeilDiv(points, kBlock);
    const int64_t work = kBlock * (channels + kElementWork) * static_cast<int64_t>(taps_);
    workspace.threads.ParallelFor(out[0].dim(0) * blocks, work, [&](int64_t begin, int64_t end) {
      for (int64_t block = begin; block < end; ++block) {
        const int64_t first = block % blocks * kBlock;
        RunBlock(in, out[0], block / blocks, block / blocks * points + first,
                 static_cast<size_t>(std::min(kBlock, points - first)));
      }
    });
  }

 private:
  static constexpr size_t kMostTaps = 16;

  void RunBlock(Inputs in, Tensor& y, int64_t image, int64_t first, size_t count) const {
    std::array<int32_t, kMostTaps * kGridBlock> offsets;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::array<float, kMostTaps * kGridBlock> weights;    // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::array<float, kGridBlock> coordinates{};
    std::fill_n(offsets.begin(), kGridBlock, 0);
    std::fill_n(weights.begin(), kGridBlock, 1.0F);
    const size_t rank = in[0].rank() - 2;
    const auto channels = static_cast<size_t>(in[0].shape().back());
    const float* grid = in[1].data<float>() + static_cast<size_t>(first) * rank;
    GridAxis axis = axis_;
    axis.stride = static_cast<int32_t>(channels);
    // The grid lists the last axis first.
    for (size_t k = 0, taps = 1; k < rank; ++k, taps *= axis.taps, axis.stride *= axis.size) {
      axis.size = static_cast<int32_t>(in[0].dim(rank - k));
      for (size_t i = 0; i < count; ++i) coordinates[i] = grid[i * rank + k];
      loops_.add_grid_axis(axis, coordinates.data(), taps, offsets.data(), weights.data());
    }
    loops_.mix_pixels({.x = in[0].data<float>() + image * axis.stride,
                       .offsets = offsets.data(),
                       .weights = weights.data(),
                       .taps = taps_,
                       .tap_stride = kGridBlock,
                       .outputs = count,
                       .channels = channels,
                       .y = y.data<float>() + static_cast<size_t>(first) * channels,
                       .y_stride = channels});
  }

  const Loops& loops_ = BestLoops();
  GridAxis axis_;
  size_t taps_ = 1;
};

class RoiAlignKernel : public CopyableKernel<RoiAlignKernel> {
 public:
  RoiAlignKernel(BinFinder bins, bool takes_max) : find_bins_(std::move(bins)), takes_max_(takes_max) {}
  std::string_view name() const override { return "vector/roi-align"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs out, ThreadPool& /*threads*/) override {
    if (in[0].count() == 0) return kEmptyInput;
    if (in[0].count() > INT32_MAX) return kTooManyElements;
    return CheckedMul(out[0].dim(0), sizeof(Region));
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    constexpr int64_t kUsualTaps = 16;
    // Here, because a worker must not fail.
    auto* regions = reinterpret_cast<Region*>(workspace.scratch);
    for (int64_t i = 0; i < out[0].dim(0); ++i)
      regions[i] = {CheckedIndex(in[2].Integer(i), in[0].dim(0)), find_bins_(in[1], i, 0), find_bins_(in[1], i, 1)};
    const int64_t rows = out[0].dim(1);
    const int64_t columns = out[0].dim(2);
    const int64_t channels = out[0].dim(3);
    workspace.threads.ParallelFor(out[0].dim(0) * rows, columns * channels * kUsualTaps,
                                  [&](int64_t begin, int64_t end) {
                                    for (int64_t row = begin; row < end; ++row) {
                                      for (int64_t column = 0; column < columns; ++column)
                                        PoolBin(in[0], regions[row / rows], row % rows, column,
                                                out[0].data<float>() + (row * columns + column) * channels);
                                    }
                                  });
  }

 private:
  struct Region {
    int64_t image;
    RegionBins rows;
    RegionBins columns;
  };

  // The two pixels around a sample. One outside the feature map has no weight.
  struct Neighbours {
    Neighbours(double place, int64_t size, int64_t stride) {
      if (!(place >= -1 && place <= static_cast<double>(size))) return;
      const double inside = std::clamp(place, 0.0, static_cast<double>(size - 1));
      const auto low = static_cast<int32_t>(inside);
      offsets = {static_cast<int32_t>(low * stride),
                 static_cast<int32_t>(std::min<int64_t>(low + 1, size - 1) * stride)};
      weights = {static_cast<float>(1 - (inside - low)), static_cast<float>(inside - low)};
    }
    std::array<int32_t, 2> offsets{};
    std::array<float, 2> weights{};
  };

  void PoolBin(const Tensor& x, const Region& region, int64_t row, int64_t column, float* y) const {
    constexpr size_t kListed = 64;
    std::array<int32_t, kListed> offsets;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::array<float, kListed> weights;    // NOLINT(cppcoreguidelines-pro-type-member-init)
    const int64_t samples = region.rows.samples * region.columns.samples;
    const float share = takes_max_ ? 1 : 1 / static_cast<float>(std::max<int64_t>(samples, 1));
    MixJob job{.x = x.data<float>() + region.image * x.dim(1) * x.dim(2) * x.dim(3),
               .offsets = offsets.data(),
               .weights = weights.data(),
               .tap_stride = 1,
               .outputs = 1,
               .channels = static_cast<size_t>(x.dim(3)),
               .y = y,
               .continues = takes_max_ && samples > 0,
               .takes_max = takes_max_};
    if (job.continues) std::fill_n(y, job.channels, -HUGE_VALF);
    for (int64_t i = 0; i < region.rows.samples; ++i) {
      const Neighbours down(region.rows.Place(row, i), x.dim(1), x.dim(2) * x.dim(3));
      for (int64_t j = 0; j < region.columns.samples; ++j) {
        if (job.taps == kListed) {
          loops_.mix_pixels(job);
          job.taps = 0;
          job.continues = true;
        }
        const Neighbours across(region.columns.Place(column, j), x.dim(2), x.dim(3));
        for (size_t corner = 0; corner < 4; ++corner, ++job.taps) {
          offsets[job.taps] = down.offsets[corner / 2] + across.offsets[corner % 2];
          weights[job.taps] = share * down.weights[corner / 2] * across.weights[corner % 2];
        }
      }
    }
    loops_.mix_pixels(job);
  }

  const Loops& loops_ = BestLoops();
  BinFinder find_bins_;
  bool takes_max_;
};

}  // namespace

KernelPtr MakeGridSampleKernel(const GridAxis& axis) { return std::make_unique<GridSampleKernel>(axis); }

KernelPtr MakeRoiAlignKernel(BinFinder bins, bool takes_max) {
  return std::make_unique<RoiAlignKernel>(std::move(bins), takes_max);
}

}  // namespace edgeinfer
