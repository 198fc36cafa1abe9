#include "kernels/nodes/reduction.h"

#include <cmath>
#include <numeric>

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
    return ScratchBytes();
  }

 protected:
  virtual int64_t ScratchBytes() const { return 0; }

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

class ReduceKernel : public CopyableKernel<ReduceKernel, AxisKernel> {
 public:
  ReduceKernel(SplitFinder split, ReduceLoop kind, bool mean)
      : CopyableKernel(std::move(split)), kind_(kind), mean_(mean) {}
  std::string_view name() const override { return "vector/reduce"; }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const float scale = mean_ ? 1 / static_cast<float>(extent_) : 1;
    ForBlocks(workspace.threads, [&](size_t first, size_t count) {
      const float* x = in[0].data<float>() + first * extent_ * inner_;
      float* y = out[0].data<float>() + first * inner_;
      if (inner_ == 1) return loops_.reduce_rows(kind_, x, y, count, extent_, scale);
      for (size_t i = 0; i < count; ++i)
        loops_.reduce_columns(kind_, x + i * extent_ * inner_, y + i * inner_, extent_, inner_, inner_, scale);
    });
  }

 private:
  ReduceLoop kind_;
  bool mean_;
};

class SoftmaxKernel : public CopyableKernel<SoftmaxKernel, AxisKernel> {
 public:
  SoftmaxKernel(SplitFinder split, bool logarithm) : CopyableKernel(std::move(split)), logarithm_(logarithm) {}
  std::string_view name() const override { return "vector/softmax"; }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    ForBlocks(workspace.threads, [&](size_t first, size_t count) {
      const float* x = in[0].data<float>();
      float* y = out[0].data<float>();
      if (inner_ == 1) return loops_.softmax_rows(x + first * extent_, y + first * extent_, count, extent_, logarithm_);
      for (size_t i = first; i < first + count; ++i) {
        DownColumns(x + i * extent_ * inner_, y + i * extent_ * inner_,
                    reinterpret_cast<float*>(workspace.scratch) + 2 * i * inner_);
      }
    });
  }

 private:
  int64_t ScratchBytes() const override {
    return inner_ == 1 ? 0 : 2 * outer_ * static_cast<int64_t>(inner_ * sizeof(float));
  }

  void DownColumns(const float* x, float* y, float* top) const {
    float* sum = top + inner_;
    loops_.reduce_columns(ReduceLoop::kMax, x, top, extent_, inner_, inner_, 1);
    WithRow(loops_, BinaryLoop::kSub, x, top, y, extent_, inner_);
    exp_(y, y, extent_ * inner_, 0, 0);
    loops_.reduce_columns(ReduceLoop::kSum, y, sum, extent_, inner_, inner_, 1);
    of_sum_(sum, sum, inner_, 0, 0);
    if (logarithm_) WithRow(loops_, BinaryLoop::kSub, x, top, y, extent_, inner_);
    WithRow(loops_, logarithm_ ? BinaryLoop::kSub : BinaryLoop::kMul, y, sum, y, extent_, inner_);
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

class GroupNormKernel : public CopyableKernel<GroupNormKernel, AxisKernel> {
 public:
  GroupNormKernel(std::optional<int64_t> groups, float epsilon)
      : CopyableKernel([](Inputs in) { return SplitAround(in[0].shape(), 1, in[0].rank() - 1); }),
        groups_(groups),
        epsilon_(epsilon) {}
  std::string_view name() const override { return "vector/group-norm"; }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    ForBlocks(workspace.threads, [&](size_t first, size_t count) {
      for (size_t i = first; i < first + count; ++i) {
        const float* x = in[0].data<float>() + i * extent_ * inner_;
        float* y = out[0].data<float>() + i * extent_ * inner_;
        float* mean = reinterpret_cast<float*>(workspace.scratch) + 2 * i * inner_;
        float* gain = mean + inner_;
        GroupMeans(x, mean);
        WithRow(loops_, BinaryLoop::kSub, x, mean, y, extent_, inner_);
        square_(y, y, extent_ * inner_, 0, 0);
        GroupMeans(y, gain);
        for (size_t c = 0; c < inner_; ++c) gain[c] = in[1].data<float>()[c] / std::sqrt(gain[c] + epsilon_);
        WithRow(loops_, BinaryLoop::kSub, x, mean, y, extent_, inner_);
        WithRow(loops_, BinaryLoop::kMul, y, gain, y, extent_, inner_);
        WithRow(loops_, BinaryLoop::kAdd, y, in[2].data<float>(), y, extent_, inner_);
      }
    });
  }

 private:
  int64_t ScratchBytes() const override { return 2 * outer_ * static_cast<int64_t>(inner_ * sizeof(float)); }

  // For each channel, the mean of its group.
  void GroupMeans(const float* x, float* means) const {
    const size_t width = groups_ ? inner_ / static_cast<size_t>(*groups_) : 1;
    loops_.reduce_columns(ReduceLoop::kSum, x, means, extent_, inner_, inner_, 1 / static_cast<float>(extent_ * width));
    for (float* group = means; group < means + inner_; group += width)
      std::fill_n(group, width, std::accumulate(group, group + width, 0.0F));
  }

  UnaryFunction square_ = FindUnaryLoop("square");
  std::optional<int64_t> groups_;
  float epsilon_;
};

}  // namespace

KernelPtr MakeReduceKernel(SplitFinder split, ReduceLoop kind, bool mean) {
  return std::make_unique<ReduceKernel>(std::move(split), kind, mean);
}
KernelPtr MakeSoftmaxKernel(SplitFinder split, bool logarithm) {
  return std::make_unique<SoftmaxKernel>(std::move(split), logarithm);
}
KernelPtr MakeLayerNormKernel(SplitFinder split, float epsilon, bool centered) {
  return std::make_unique<LayerNormKernel>(std::move(split), epsilon, centered);
}
KernelPtr MakeGroupNormKernel(std::optional<int64_t> groups, float epsilon) {
  return std::make_unique<GroupNormKernel>(groups, epsilon);
}

}  // namespace edgeinfer
