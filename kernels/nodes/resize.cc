// Resizes one axis at a time, the innermost first, through scratch memory.
#include "kernels/nodes/resize.h"

#include <array>

#include "base/memory.h"
#include "kernels/micro/loops/loops.h"
#include "kernels/micro/row_copy.h"

namespace edgeinfer {
namespace {

constexpr size_t kMostTaps = 64;

class ResizeKernel : public CopyableKernel<ResizeKernel> {
 public:
  explicit ResizeKernel(std::function<std::vector<AxisResampling>(Inputs)> find) : find_(std::move(find)) {}
  std::string_view name() const override { return "vector/resize"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs out, ThreadPool& /*threads*/) override {
    const std::vector<AxisResampling> axes = find_(in);
    Shape shape = in[0].shape();
    passes_.clear();
    half_ = 0;
    for (size_t axis = axes.size(); axis-- > 0;) {
      const AxisResampling& a = axes[axis];
      if (a.identity) continue;
      if (a.taps > kMostTaps) return Refusal{"it shrinks an axis too much for its filter"};
      if (a.taps > 1 && in[0].dtype() != DType::kFloat32) return Refusal{"it interpolates a type other than float32"};
      if (!passes_.empty())
        half_ = std::max(half_, RoundUp<int64_t>(Tensor(in[0].dtype(), shape, nullptr).byte_count(), kAlignment));
      passes_.push_back({SplitAround(shape, axis, axis + 1),
                         out[0].dim(axis),
                         a.taps,
                         a.positions,
                         {a.weights.begin(), a.weights.end()}});
      shape[axis] = out[0].dim(axis);
    }
    return half_ * (passes_.size() > 2 ? 2 : 1);
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    if (passes_.empty()) return out[0].CopyFrom(in[0]);
    const std::byte* x = in[0].bytes();
    for (size_t i = 0; i < passes_.size(); ++i) {
      std::byte* y = i + 1 == passes_.size() ? out[0].bytes() : workspace.scratch + (i % 2 == 0 ? 0 : half_);
      const Pass& pass = passes_[i];
      const auto row_bytes = static_cast<ptrdiff_t>(pass.split.inner) * static_cast<ptrdiff_t>(in[0].element_size());
      workspace.threads.ParallelFor(
          pass.split.outer * pass.output, pass.split.inner * kElementWork, [&](int64_t begin, int64_t end) {
            for (int64_t outer = begin / pass.output; outer * pass.output < end; ++outer) {
              const int64_t first = outer * pass.output;
              Resample(pass, x + outer * pass.split.extent * row_bytes, y + first * row_bytes, row_bytes,
                       std::max<int64_t>(begin - first, 0), std::min(end - first, pass.output));
            }
          });
      x = y;
    }
  }

 private:
  struct Pass {
    AxisSplit split;
    int64_t output;
    size_t taps;
    std::vector<int64_t> sources;
    std::vector<float> weights;
  };

  void Resample(const Pass& pass, const std::byte* x, std::byte* y, ptrdiff_t row_bytes, int64_t begin,
                int64_t end) const {
    std::array<const float*, kMostTaps> rows;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (int64_t position = begin; position < end; ++position) {
      const size_t entry = static_cast<size_t>(position) * pass.taps;
      std::byte* row = y + position * row_bytes;
      if (pass.taps == 1) {
        CopyRows(x + pass.sources[entry] * row_bytes, 0, row, 0, 1, static_cast<size_t>(row_bytes));
        continue;
      }
      for (size_t k = 0; k < pass.taps; ++k)
        rows[k] = reinterpret_cast<const float*>(x + pass.sources[entry + k] * row_bytes);
      loops_.combine_rows(rows.data(), &pass.weights[entry], pass.taps, reinterpret_cast<float*>(row),
                          static_cast<size_t>(pass.split.inner));
    }
  }

  const Loops& loops_ = BestLoops();
  std::function<std::vector<AxisResampling>(Inputs)> find_;
  std::vector<Pass> passes_;
  int64_t half_ = 0;
};

}  // namespace

KernelPtr MakeResizeKernel(std::function<std::vector<AxisResampling>(Inputs)> resamplings) {
  return std::make_unique<ResizeKernel>(std::move(resamplings));
}

}  // namespace edgeinfer
