// Resizes one axis at a time, through scratch memory. The axes that shrink go first, from the outermost in, and those
// that grow follow, from the innermost out. So the passes over short rows, which are the slow ones, see the least data.
#include "kernels/nodes/resize.h"

#include "base/memory.h"
#include "kernels/micro/loops/loops.h"
#include "kernels/micro/row_copy.h"

namespace edgeinfer {
namespace {

class ResizeKernel : public CopyableKernel<ResizeKernel> {
 public:
  explicit ResizeKernel(std::function<std::vector<AxisResampling>(Inputs)> find) : find_(std::move(find)) {}
  std::string_view name() const override { return "vector/resize"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs out, ThreadPool& /*threads*/) override {
    const std::vector<AxisResampling> axes = find_(in);
    Shape shape = in[0].shape();
    passes_.clear();
    half_ = 0;
    for (size_t turn = 0; turn < 2 * axes.size(); ++turn) {
      const bool shrinking = turn < axes.size();
      const size_t axis = shrinking ? turn : 2 * axes.size() - 1 - turn;
      const AxisResampling& a = axes[axis];
      if (a.identity || shrinking != (out[0].dim(axis) < in[0].dim(axis))) continue;
      if (a.taps > 1 && in[0].dtype() != DType::kFloat32) return Refusal{"it interpolates a type other than float32"};
      const AxisSplit split = SplitAround(shape, axis, axis + 1);
      if (split.extent * split.inner > INT32_MAX) return kTooManyElements;
      if (!passes_.empty())
        half_ = std::max(half_, RoundUp<int64_t>(Tensor(in[0].dtype(), shape, nullptr).byte_count(), kAlignment));
      shape[axis] = out[0].dim(axis);
      passes_.emplace_back(a, split, shape[axis]);
    }
    return half_ * (passes_.size() > 2 ? 2 : 1);
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    // Threads take whole pieces, because the loops round the last few outputs of a piece in another way.
    constexpr int64_t kPieceElements = 2048;
    if (passes_.empty()) return out[0].CopyFrom(in[0]);
    const std::byte* x = in[0].bytes();
    for (size_t i = 0; i < passes_.size(); ++i) {
      std::byte* y = i + 1 == passes_.size() ? out[0].bytes() : workspace.scratch + (i % 2 == 0 ? 0 : half_);
      const Pass& pass = passes_[i];
      const int64_t piece = std::min(CeilDiv(kPieceElements, pass.split.inner), pass.output);
      const int64_t pieces = CeilDiv(pass.output, piece);
      const auto resample = [&](int64_t begin, int64_t end) {
        for (int64_t k = begin; k < end; ++k) {
          const int64_t first = k % pieces * piece;
          Resample(pass, in[0].element_size(), x, y, k / pieces, first, std::min(piece, pass.output - first));
        }
      };
      workspace.threads.ParallelFor(pass.split.outer * pieces, piece * pass.split.inner * kElementWork, resample);
      x = y;
    }
  }

 private:
  struct Pass {
    Pass(const AxisResampling& axis, const AxisSplit& around, int64_t size)
        : split(around), output(size), taps(axis.taps) {
      for (size_t tap = 0; tap < taps; ++tap) {
        for (size_t entry = tap; entry < axis.positions.size(); entry += taps) {
          offsets.push_back(static_cast<int32_t>(axis.positions[entry] * split.inner));
          if (taps > 1) weights.push_back(static_cast<float>(axis.weights[entry]));
        }
      }
    }

    AxisSplit split;
    int64_t output;
    size_t taps;
    std::vector<int32_t> offsets;  // [tap][output], as are the weights.
    std::vector<float> weights;
  };

  void Resample(const Pass& pass, size_t element_size, const std::byte* x, std::byte* y, int64_t outer, int64_t first,
                int64_t count) const {
    const auto inner = static_cast<size_t>(pass.split.inner);
    x += static_cast<size_t>(outer * pass.split.extent) * inner * element_size;
    y += static_cast<size_t>(outer * pass.output + first) * inner * element_size;
    const int32_t* offsets = pass.offsets.data() + first;
    if (pass.taps == 1)
      return GatherRows(x, {offsets, static_cast<size_t>(count)}, element_size, y, inner * element_size);
    loops_.mix_pixels({.x = reinterpret_cast<const float*>(x),
                       .offsets = offsets,
                       .weights = pass.weights.data() + first,
                       .taps = pass.taps,
                       .tap_stride = static_cast<size_t>(pass.output),
                       .outputs = static_cast<size_t>(count),
                       .channels = inner,
                       .y = reinterpret_cast<float*>(y),
                       .y_stride = inner});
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
