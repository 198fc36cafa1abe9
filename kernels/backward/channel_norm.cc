// Batch normalization of channels-last data. The loops see several pixels as one row of `period` channels, so that even
// a few channels fill whole vectors. Sums run in float over a short block, and in double from there.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/backward/kernels.h"
#include "kernels/backward/multiplier.h"

namespace edgeinfer {
namespace {

class ChannelNormKernel : public CopyableKernel<ChannelNormKernel> {
 public:
  ChannelNormKernel(NormTask task, float epsilon, Clamp clamp) : task_(task), epsilon_(epsilon), clamp_(clamp) {}
  std::string_view name() const override { return "vector/batch-norm"; }
  bool works_in_place() const override { return task_ == NormTask::kOutput || task_ == NormTask::kInputGradient; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& /*threads*/) override {
    if (in[kX].count() == 0) return kEmptyInput;
    count_ = ToSize(in[kX].count());
    channels_ = ToSize(in[kX].shape().back());
    period_ = channels_ >= kLongRow ? channels_ : RoundUp(kShortRow, std::lcm(channels_, kVectorFloats));
    stride_ = WholeVectors(period_);
    return FloatBytes(static_cast<int64_t>((kTables + kMostPartialSums * kRowsPerPart) * stride_));
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    auto* tables = reinterpret_cast<float*>(workspace.scratch);
    FillTables(in, tables);
    const NormJob all = {in[kX].data<float>(),
                         in.has(kGradient) ? in[kGradient].data<float>() : nullptr,
                         count_,
                         period_,
                         tables,
                         tables + stride_,
                         tables + 2 * stride_,
                         clamp_.min,
                         clamp_.max};
    if (!works_in_place()) return Sum(all, in, out, workspace);
    workspace.threads.ParallelFor(Rows(), RowWork(), [&](int64_t begin, int64_t end) {
      float* y = out[0].data<float>() + static_cast<size_t>(begin) * period_;
      const NormJob job = PartOf(all, begin, end);
      task_ == NormTask::kOutput ? loops_.normalize(job, y)
                                 : loops_.norm_gradient(job, tables + 3 * stride_, tables + 4 * stride_, y);
    });
  }

 private:
  enum Input { kX, kScale, kBias, kMean, kVariance, kGradient, kScaleGradient, kBiasGradient };
  static constexpr size_t kTables = 5;       // Mean, gain, bias, slope and offset.
  static constexpr size_t kRowsPerPart = 6;  // Two rows of floats, and two of doubles.
  static constexpr size_t kShortRow = 128;
  static constexpr size_t kLongRow = 256;
  static constexpr int64_t kBlockRows = 64;

  int64_t Rows() const { return static_cast<int64_t>(CeilDiv(count_, period_)); }
  int64_t RowWork() const { return static_cast<int64_t>(period_) * kElementWork; }
  double Pixels() const { return static_cast<double>(count_) / static_cast<double>(channels_); }
  double InverseDeviation(Inputs in, size_t c) const {
    return 1 / std::sqrt(double{in[kVariance].data<float>()[c]} + epsilon_);
  }

  NormJob PartOf(NormJob job, int64_t begin, int64_t end) const {
    const size_t first = static_cast<size_t>(begin) * period_;
    job.x += first;
    if (job.gradient != nullptr) job.gradient += first;
    job.count = std::min(static_cast<size_t>(end) * period_, count_) - first;
    return job;
  }

  void FillTables(Inputs in, float* tables) const {
    std::fill_n(tables, kTables * stride_, 0.0F);
    for (size_t c = 0; c < channels_; ++c) {
      const auto of = [&](Input input) { return in[input].data<float>()[c]; };
      // The moments are taken around a pixel in the middle, so that a large mean does not drown the variance.
      tables[c] =
          task_ == NormTask::kMoments ? in[kX].data<float>()[count_ / channels_ / 3 * channels_ + c] : of(kMean);
      if (task_ == NormTask::kMoments) continue;
      const double gain = of(kScale) * InverseDeviation(in, c);
      tables[stride_ + c] = static_cast<float>(gain);
      tables[2 * stride_ + c] = of(kBias);
      if (!in.has(kScaleGradient)) continue;
      tables[3 * stride_ + c] = static_cast<float>(-gain * InverseDeviation(in, c) * of(kScaleGradient) / Pixels());
      tables[4 * stride_ + c] = static_cast<float>(-gain * of(kBiasGradient) / Pixels());
    }
    for (float* table = tables; table < tables + kTables * stride_; table += stride_) {
      for (size_t c = channels_; c < period_; ++c) table[c] = table[c - channels_];
    }
  }

  void Sum(const NormJob& all, Inputs in, Outputs out, Workspace workspace) const {
    const int64_t parts = std::min<int64_t>(CeilDiv(Rows(), kBlockRows), kMostPartialSums);
    const auto block_sums = [&](int64_t part) {
      return reinterpret_cast<float*>(workspace.scratch) +
             (kTables + static_cast<size_t>(part) * kRowsPerPart) * stride_;
    };
    const auto totals = [&](int64_t part) { return reinterpret_cast<double*>(block_sums(part) + 2 * stride_); };
    workspace.threads.ParallelFor(parts, Rows() * RowWork() / parts, [&](int64_t first, int64_t last) {
      for (int64_t part = first; part < last; ++part) {
        float* sums = block_sums(part);
        double* total = totals(part);
        std::fill_n(total, 2 * stride_, 0.0);
        const int64_t end = Rows() * (part + 1) / parts;
        for (int64_t row = Rows() * part / parts; row < end; row += kBlockRows) {
          std::fill_n(sums, 2 * stride_, 0.0F);
          loops_.norm_sums(PartOf(all, row, std::min(row + kBlockRows, end)), sums, sums + stride_);
          for (size_t i = 0; i < 2 * stride_; ++i) total[i] += sums[i];
        }
      }
    });
    for (size_t c = 0; c < channels_; ++c) {
      double first = 0;
      double second = 0;
      for (int64_t part = 0; part < parts; ++part) {
        for (size_t i = c; i < period_; i += channels_) {
          first += totals(part)[i];
          second += totals(part)[stride_ + i];
        }
      }
      const double shift = first / Pixels();
      const bool moments = task_ == NormTask::kMoments;
      out[0].data<float>()[c] = static_cast<float>(moments ? all.mean[c] + shift : second * InverseDeviation(in, c));
      out[1].data<float>()[c] = static_cast<float>(moments ? std::max(second / Pixels() - shift * shift, 0.0) : first);
    }
  }

  const BackwardLoops& loops_ = BestBackwardLoops();
  NormTask task_;
  float epsilon_;
  Clamp clamp_;
  size_t count_ = 0;
  size_t channels_ = 0;
  size_t period_ = 0;
  size_t stride_ = 0;  // Between the rows in scratch.
};

}  // namespace

KernelPtr MakeChannelNormKernel(NormTask task, float epsilon, Clamp clamp) {
  return std::make_unique<ChannelNormKernel>(task, epsilon, clamp);
}

}  // namespace edgeinfer
