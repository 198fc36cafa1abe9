// Backward kernels that visit each element once.
#include <algorithm>
#include <numeric>

#include "kernels/backward/kernels.h"
#include "kernels/micro/loops/backward.h"

namespace edgeinfer {
namespace {

// For a kernel that takes every shape, and needs no scratch.
class UnpreparedKernel : public Kernel {
 public:
  OrRefusal<int64_t> Prepare(Inputs /*in*/, Outputs /*out*/, ThreadPool& /*threads*/) override { return 0; }
};

class ActivationGradientKernel : public CopyableKernel<ActivationGradientKernel, UnpreparedKernel> {
 public:
  ActivationGradientKernel(SlopeFunction slope, float alpha, float beta) : slope_(slope), alpha_(alpha), beta_(beta) {}
  std::string_view name() const override { return "vector/activation-gradient"; }
  bool works_in_place() const override { return true; }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    workspace.threads.ForChunks(out[0].count(), [&](size_t first, size_t count) {
      slope_(in[0].data<float>() + first, in[1].data<float>() + first, out[0].data<float>() + first, count, alpha_,
             beta_);
    });
  }

 private:
  SlopeFunction slope_;
  float alpha_;
  float beta_;
};

class KeyedDropoutKernel : public CopyableKernel<KeyedDropoutKernel, UnpreparedKernel> {
 public:
  explicit KeyedDropoutKernel(float ratio) : ratio_(ratio) {}
  std::string_view name() const override { return "vector/dropout"; }
  bool works_in_place() const override { return true; }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const auto key = static_cast<uint64_t>(in[1].Integer(0));
    workspace.threads.ForChunks(out[0].count(), [&](size_t first, size_t count) {
      loops_.dropout(in[0].data<float>() + first, out[0].data<float>() + first, count,
                     static_cast<uint32_t>(key + first), static_cast<uint32_t>(key >> 32), ratio_);
    });
  }

 private:
  const BackwardLoops& loops_ = BestBackwardLoops();
  float ratio_;
};

class PositionsKernel : public CopyableKernel<PositionsKernel, UnpreparedKernel> {
 public:
  std::string_view name() const override { return "copy/positions"; }

  void Run(Inputs /*in*/, Outputs out, Workspace workspace) override {
    workspace.threads.ForChunks(out[0].count(), [&](size_t first, size_t count) {
      std::iota(out[0].data<int32_t>() + first, out[0].data<int32_t>() + first + count,
                static_cast<int32_t>(first + 1));
    });
  }
};

// The forward pass has read the same indices, so they are in range.
class ScatterAddKernel : public CopyableKernel<ScatterAddKernel, UnpreparedKernel> {
 public:
  explicit ScatterAddKernel(std::optional<int64_t> axis) : axis_(axis) {}
  std::string_view name() const override { return "copy/scatter-add"; }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const auto* x = in[0].data<float>();
    auto* y = out[0].data<float>();
    const int64_t count = in[1].count();
    workspace.threads.ForChunks(out[0].count(),
                                [&](size_t first, size_t length) { std::fill_n(y + first, length, 0.0F); });
    if (!axis_) {
      const auto* positions = in[1].data<int32_t>();
      for (int64_t i = 0; i < count; ++i) {
        if (positions[i] > 0) y[positions[i] - 1] += x[i];
      }
      return;
    }
    const size_t axis = NormalizeAxis(*axis_, out[0].rank());
    const AxisSplit split = SplitAround(out[0].shape(), axis, axis + 1);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t row = CheckedIndex(in[1].Integer(i), split.extent);
      loops_.add_rows({x + i * split.inner, ToSize(count * split.inner), y + row * split.inner,
                       ToSize(split.extent * split.inner), ToSize(split.outer), ToSize(split.inner)});
    }
  }

 private:
  const BackwardLoops& loops_ = BestBackwardLoops();
  std::optional<int64_t> axis_;
};

}  // namespace

KernelChoice MakeActivationGradientKernel(const std::string& function, float alpha, float beta) {
  const SlopeFunction slope = BestBackwardLoops().slope(function.c_str());
  if (slope == nullptr) return Refusal{"there is no loop for its function"};
  return std::make_unique<ActivationGradientKernel>(slope, alpha, beta);
}

KernelPtr MakeKeyedDropoutKernel(float ratio) { return std::make_unique<KeyedDropoutKernel>(ratio); }
KernelPtr MakePositionsKernel() { return std::make_unique<PositionsKernel>(); }
KernelPtr MakeScatterAddKernel(std::optional<int64_t> axis) { return std::make_unique<ScatterAddKernel>(axis); }

}  // namespace edgeinfer
