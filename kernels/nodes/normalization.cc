#include "kernels/nodes/normalization.h"

#include <array>
#include <cmath>

#include "base/clamp.h"
#include "kernels/platform/loop_choice.h"

namespace edgeinfer {
namespace {

// y = a (op) b for `rows` dense rows of `a`, and one row `b`.
void WithRow(const Loops& loops, BinaryLoop kind, const float* a, const float* b, float* y, size_t rows,
             size_t length) {
  loops.binary(kind, LoopType::kFloat32)({{{a, 1, length}, {b, 1, 0}}, y, rows, length, Clamp().min, Clamp().max});
}

class AxisKernel : public Kernel {
 public:
  explicit AxisKernel(SplitFinder find) : find_(std::move(find)) {}

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& /*threads*/) override {
    if (in[0].count() == 0) return kEmptyInput;
    if (in[0].rank() == 0) return Refusal{"it is a scalar"};
    const OrRefusal<AxisSplit> split = find_(in);
    if (!split) return split.refusal();
    outer_ = split->outer;
    extent_ = ToSize(split->extent);
    inner_ = ToSize(split->inner);
    return 0;
  }

 protected:
  // Calls body(first block, number of blocks), for blocks of extent * inner elements.
  template <typename Body>
  void ForBlocks(ThreadPool& threads, const Body& body) const {
    threads.ParallelFor(outer_, static_cast<int64_t>(extent_ * inner_) * kElementWork, [&](int64_t begin, int64_t end) {
      body(static_cast<size_t>(begin), static_cast<size_t>(end - begin));
    });
  }

  const Loops& loops_ = BestLoops();
  int64_t outer_ = 0;
  size_t extent_ = 0;
  size_t inner_ = 0;

 private:
  SplitFinder find_;
};

class SoftmaxKernel : public CopyableKernel<SoftmaxKernel, AxisKernel> {
 public:
  SoftmaxKernel(SplitFinder split, bool logarithm) : CopyableKernel(std::move(split)), logarithm_(logarithm) {}
  std::string_view name() const override { return "vector/softmax"; }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const float* x = in[0].data<float>();
    float* y = out[0].data<float>();
    if (inner_ == 1) {
      return ForBlocks(workspace.threads, [&](size_t first, size_t count) {
        loops_.softmax_rows(x + first * extent_, y + first * extent_, count, extent_, logarithm_);
      });
    }
    const size_t strips = CeilDiv(inner_, kMostColumns);
    const auto work = static_cast<int64_t>(extent_ * std::min(inner_, kMostColumns)) * kElementWork;
    workspace.threads.ParallelFor(outer_ * static_cast<int64_t>(strips), work, [&](int64_t begin, int64_t end) {
      for (auto item = static_cast<size_t>(begin); item < static_cast<size_t>(end); ++item) {
        const size_t column = item % strips * kMostColumns;
        const size_t first = item / strips * extent_ * inner_ + column;
        DownColumns(x + first, y + first, std::min(kMostColumns, inner_ - column));
      }
    });
  }

 private:
  // A strip of this many stays in the cache between its passes.
  static constexpr size_t kMostColumns = 512;

  void DownColumns(const float* x, float* y, size_t columns) const {
    std::array<float, kMostColumns> top;
    std::array<float, kMostColumns> sum;
    const size_t rows = columns == inner_ ? extent_ : 1;  // That lie together.
    loops_.reduce_columns(ReduceLoop::kMax, x, top.data(), extent_, inner_, columns, 1);
    for (size_t at = 0; at < extent_ * inner_; at += rows * inner_) {
      WithRow(loops_, BinaryLoop::kSub, x + at, top.data(), y + at, rows, columns);
      exp_(y + at, y + at, rows * columns, 0, 0);
    }
    loops_.reduce_columns(ReduceLoop::kSum, y, sum.data(), extent_, inner_, columns, 1);
    of_sum_(sum.data(), sum.data(), columns, 0, 0);
    for (size_t at = 0; at < extent_ * inner_; at += rows * inner_) {
      if (logarithm_) WithRow(loops_, BinaryLoop::kSub, x + at, top.data(), y + at, rows, columns);
      WithRow(loops_, logarithm_ ? BinaryLoop::kSub : BinaryLoop::kMul, y + at, sum.data(), y + at, rows, columns);
    }
  }

  bool logarithm_;
  UnaryFunction exp_ = FindUnaryLoop("Exp");
  UnaryFunction of_sum_ = FindUnaryLoop(logarithm_ ? "Log" : "Reciprocal");
};

class LayerNormKernel : public CopyableKernel<LayerNormKernel, AxisKernel> {
 public:
  LayerNormKernel(SplitFinder split, float epsilon, bool centered)
      : CopyableKernel(std::move(split)), epsilon_(epsilon), centered_(centered) {}
  std::string_view name() const override { return "vector/layer-norm"; }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    ForBlocks(workspace.threads, [&](size_t first, size_t count) {
      loops_.normalize_rows(in[0].data<float>() + first * extent_, out[0].data<float>() + first * extent_, count,
                            extent_, in[1].data<float>(), in.has(2) ? in[2].data<float>() : nullptr, epsilon_,
                            centered_);
    });
  }

 private:
  float epsilon_;
  bool centered_;
};

// Cuts each feature map into pieces, which are a channel's pixels or, if channels are last, a few whole pixels.
//   1. Unless the statistics are given, find the moments of each channel in each piece.
//   2. Merge them into a mean and a gain per channel.
//   3. Rescale each piece.
class ChannelNormKernel : public CopyableKernel<ChannelNormKernel> {
 public:
  ChannelNormKernel(bool channels_last, std::optional<int64_t> groups, bool has_statistics, float epsilon)
      : channels_last_(channels_last), groups_(groups), has_statistics_(has_statistics), epsilon_(epsilon) {}
  std::string_view name() const override { return has_statistics_ ? "vector/batch-norm" : "vector/group-norm"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& /*threads*/) override {
    constexpr size_t kPieceElements = 4096;  // They stay in the first-level cache.
    constexpr size_t kFewestPiecePixels = 16;
    images_ = ToSize(in[0].dim(0));
    channels_ = ToSize(channels_last_ ? in[0].shape().back() : in[0].dim(1));
    pixels_ = ToSize(in[0].count()) / images_ / channels_;
    // With one pixel, the layouts are the same.
    width_ = channels_last_ || pixels_ == 1 ? channels_ : 1;
    piece_pixels_ = std::min(std::max(kPieceElements / width_, kFewestPiecePixels), pixels_);
    pieces_ = CeilDiv(pixels_, piece_pixels_);
    const size_t entries = has_statistics_ ? channels_ : images_ * channels_ * (pieces_ + 1);
    return CheckedMul(static_cast<int64_t>(entries), 2 * sizeof(float));
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const size_t sets = has_statistics_ ? 1 : images_;
    auto* means = reinterpret_cast<float*>(workspace.scratch);
    float* gains = means + sets * channels_;
    if (has_statistics_) {
      std::copy_n(in[3].data<float>(), channels_, means);
      std::copy_n(in[4].data<float>(), channels_, gains);
    } else {
      FindStatistics(in[0], means, gains, workspace.threads);
    }
    for (size_t first = 0; first < sets * channels_; first += channels_) {
      for (size_t c = 0; c < channels_; ++c)
        gains[first + c] = in[1].data<float>()[c] / std::sqrt(gains[first + c] + epsilon_);
    }
    ForPieces(workspace.threads, [&](const Piece& piece) {
      const size_t entry = (has_statistics_ ? 0 : piece.image * channels_) + piece.channel;
      loops_.rescale_columns(in[0].data<float>() + piece.start, out[0].data<float>() + piece.start, piece.pixels,
                             width_, means + entry, gains + entry, in[2].data<float>() + piece.channel);
    });
  }

 private:
  struct Piece {
    size_t image;
    size_t channel;  // The first.
    size_t number;
    size_t start;
    size_t pixels;
  };

  size_t PixelsOf(size_t piece) const { return std::min(piece_pixels_, pixels_ - piece * piece_pixels_); }

  template <typename Body>
  void ForPieces(ThreadPool& threads, const Body& body) const {
    const auto count = static_cast<int64_t>(images_ * channels_ / width_ * pieces_);
    threads.ParallelFor(count, static_cast<int64_t>(piece_pixels_ * width_) * kElementWork,
                        [&](int64_t begin, int64_t end) {
                          for (auto i = static_cast<size_t>(begin); i < static_cast<size_t>(end); ++i) {
                            const size_t plane = i / pieces_ * width_;
                            const size_t number = i % pieces_;
                            body(Piece{plane / channels_, plane % channels_, number,
                                       plane * pixels_ + number * piece_pixels_ * width_, PixelsOf(number)});
                          }
                        });
  }

  // The moments of the pieces follow `variances` in memory, as [image][piece][channel].
  void FindStatistics(const Tensor& x, float* means, float* variances, ThreadPool& threads) const {
    float* piece_means = variances + images_ * channels_;
    float* distances = piece_means + images_ * pieces_ * channels_;
    ForPieces(threads, [&](const Piece& piece) {
      const size_t entry = (piece.image * pieces_ + piece.number) * channels_ + piece.channel;
      loops_.column_moments(x.data<float>() + piece.start, piece.pixels, width_, piece_means + entry,
                            distances + entry);
    });
    const size_t sharing = groups_ ? channels_ / static_cast<size_t>(*groups_) : 1;
    for (size_t first = 0; first < images_ * channels_; first += sharing) {
      const size_t start = first / channels_ * pieces_ * channels_ + first % channels_;
      const double origin = piece_means[start];
      double sum = 0;
      double squares = 0;
      for (size_t piece = 0; piece < pieces_; ++piece) {
        const auto pixels = static_cast<double>(PixelsOf(piece));
        for (size_t entry = start + piece * channels_; entry < start + piece * channels_ + sharing; ++entry) {
          const double shift = piece_means[entry] - origin;
          sum += pixels * shift;
          squares += distances[entry] + pixels * shift * shift;
        }
      }
      const auto count = static_cast<double>(pixels_ * sharing);
      std::fill_n(means + first, sharing, static_cast<float>(origin + sum / count));
      std::fill_n(variances + first, sharing, static_cast<float>((squares - sum * sum / count) / count));
    }
  }

  const Loops& loops_ = BestLoops();
  bool channels_last_;
  std::optional<int64_t> groups_;
  bool has_statistics_;
  float epsilon_;
  size_t images_ = 0;
  size_t channels_ = 0;
  size_t pixels_ = 0;
  size_t width_ = 0;  // The channels of a piece.
  size_t piece_pixels_ = 0;
  size_t pieces_ = 0;  // Per channel of an image.
};

}  // namespace

KernelPtr MakeSoftmaxKernel(SplitFinder split, bool logarithm) {
  return std::make_unique<SoftmaxKernel>(std::move(split), logarithm);
}
KernelPtr MakeLayerNormKernel(SplitFinder split, float epsilon, bool centered) {
  return std::make_unique<LayerNormKernel>(std::move(split), epsilon, centered);
}
KernelPtr MakeGroupNormKernel(bool channels_last, std::optional<int64_t> groups, float epsilon) {
  return std::make_unique<ChannelNormKernel>(channels_last, groups, /*has_statistics=*/false, epsilon);
}
KernelPtr MakeBatchNormKernel(bool channels_last, float epsilon) {
  return std::make_unique<ChannelNormKernel>(channels_last, std::nullopt, /*has_statistics=*/true, epsilon);
}

}  // namespace edgeinfer
