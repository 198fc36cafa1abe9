#include "kernels/nodes/reduction.h"

#include <cstring>
#include <vector>

#include "base/memory.h"
#include "kernels/nodes/elementwise.h"

namespace edgeinfer {
namespace {

// Calls body(outer, first, count) on pieces of the lines of `split`: for `count` whole rows from `outer` on if they are
// dense, and otherwise for `count` columns of one block, from `first` on.
template <typename Body>
void ForLines(const AxisSplit& split, ThreadPool& threads, const Body& body) {
  constexpr int64_t kColumns = 2048;  // Their results stay in the first-level cache.
  const int64_t pieces = CeilDiv(split.inner, kColumns);
  const int64_t work = split.extent * std::min(split.inner, kColumns) * kElementWork;
  threads.ParallelFor(split.outer * pieces, work, [&](int64_t begin, int64_t end) {
    if (split.inner == 1) return body(static_cast<size_t>(begin), 0, static_cast<size_t>(end - begin));
    for (int64_t piece = begin; piece < end; ++piece) {
      const int64_t first = piece % pieces * kColumns;
      body(static_cast<size_t>(piece / pieces), static_cast<size_t>(first),
           static_cast<size_t>(std::min(kColumns, split.inner - first)));
    }
  });
}

// One pass for each block of axes that are neighbours in memory, the largest first, through scratch memory.
class ReduceKernel : public CopyableKernel<ReduceKernel> {
 public:
  ReduceKernel(ReducedAxes axes, const Reducer& reducer, bool mean)
      : axes_(std::move(axes)), reducer_(reducer), mean_(mean) {}
  std::string_view name() const override { return "vector/reduce"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs out, ThreadPool& /*threads*/) override {
    if (in[0].count() == 0) return kEmptyInput;
    const std::bitset<kMaxRank> reduced = axes_(in);
    Shape shape = in[0].shape();
    passes_.clear();
    for (int64_t left = in[0].count(); left > out[0].count(); left /= passes_.back().extent)
      passes_.push_back(TakeLargestBlock(shape, reduced));
    if (passes_.size() < 2) return 0;
    second_half_ = RoundUp<int64_t>(in[0].byte_count() / passes_[0].extent, kAlignment);
    return second_half_ + (passes_.size() > 2 ? second_half_ / passes_[1].extent : 0);
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    if (passes_.empty()) return out[0].CopyFrom(in[0]);
    const size_t size = in[0].element_size();
    const std::byte* x = in[0].bytes();
    for (size_t i = 0; i < passes_.size(); ++i) {
      std::byte* y = i + 1 == passes_.size() ? out[0].bytes() : workspace.scratch + (i % 2 == 0 ? 0 : second_half_);
      const auto extent = static_cast<size_t>(passes_[i].extent);
      const auto inner = static_cast<size_t>(passes_[i].inner);
      const double scale = mean_ ? 1 / static_cast<double>(extent) : 1;
      ForLines(passes_[i], workspace.threads, [&](size_t outer, size_t first, size_t count) {
        const std::byte* from = x + (outer * extent * inner + first) * size;
        std::byte* to = y + (outer * inner + first) * size;
        inner == 1 ? reducer_.rows(from, to, count, extent, scale)
                   : reducer_.columns(from, to, extent, inner, count, scale);
      });
      x = y;
    }
  }

 private:
  // Leaves its axes with size 1. Such axes count as part of any block.
  static AxisSplit TakeLargestBlock(Shape& shape, const std::bitset<kMaxRank>& reduced) {
    AxisSplit largest{1, 0, 1};
    std::span<int64_t> taken;
    for (size_t first = 0, end = 0; first < shape.size(); first = ++end) {
      while (end < shape.size() && (reduced[end] || shape[end] == 1)) ++end;
      const AxisSplit split = SplitAround(shape, first, end);
      if (split.extent <= largest.extent) continue;
      largest = split;
      taken = std::span(shape).subspan(first, end - first);
    }
    std::fill(taken.begin(), taken.end(), 1);
    return largest;
  }

  ReducedAxes axes_;
  Reducer reducer_;
  bool mean_;
  std::vector<AxisSplit> passes_;
  int64_t second_half_ = 0;
};

AxisSplit SplitAt(const Tensor& x, size_t axis) { return SplitAround(x.shape(), axis, axis + 1); }

class ArgExtremeKernel : public CopyableKernel<ArgExtremeKernel> {
 public:
  ArgExtremeKernel(AxisFinder axis, const Reducer& reducer, bool last)
      : axis_(std::move(axis)), reducer_(reducer), last_(last) {}
  std::string_view name() const override { return "vector/find"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& /*threads*/) override {
    split_ = SplitAt(in[0], axis_(in[0].rank()));
    if (split_.extent > INT32_MAX) return kTooManyElements;
    return 0;
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const auto extent = static_cast<size_t>(split_.extent);
    const auto inner = static_cast<size_t>(split_.inner);
    ForLines(split_, workspace.threads, [&](size_t outer, size_t first, size_t count) {
      reducer_.find(in[0].bytes() + (outer * extent * inner + first) * in[0].element_size(),
                    out[0].data<int64_t>() + outer * inner + first, extent, inner, count, last_);
    });
  }

 private:
  AxisFinder axis_;
  Reducer reducer_;
  bool last_;
  AxisSplit split_{};
};

class HardmaxKernel : public CopyableKernel<HardmaxKernel> {
 public:
  explicit HardmaxKernel(SplitFinder find) : find_(std::move(find)) {}
  std::string_view name() const override { return "vector/find"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& /*threads*/) override {
    const OrRefusal<AxisSplit> split = find_(in);
    if (!split) return split.refusal();
    split_ = *split;
    if (split_.extent > INT32_MAX) return kTooManyElements;
    return CheckedMul(split_.outer * split_.inner, sizeof(int64_t));
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const auto extent = static_cast<size_t>(split_.extent);
    const auto inner = static_cast<size_t>(split_.inner);
    std::memset(out[0].bytes(), 0, out[0].byte_span().size());
    ForLines(split_, workspace.threads, [&](size_t outer, size_t first, size_t count) {
      const size_t start = outer * extent * inner + first;
      int64_t* places = reinterpret_cast<int64_t*>(workspace.scratch) + outer * inner + first;
      reducer_.find(in[0].data<float>() + start, places, extent, inner, count, /*last=*/false);
      for (size_t i = 0; i < count; ++i)
        out[0].data<float>()[start + i * (inner == 1 ? extent : 1) + static_cast<size_t>(places[i]) * inner] = 1;
    });
  }

 private:
  SplitFinder find_;
  Reducer reducer_ = BestLoops().reducer(ReduceLoop::kMax, LoopType::kFloat32);
  AxisSplit split_{};
};

class RunningSumKernel : public CopyableKernel<RunningSumKernel> {
 public:
  RunningSumKernel(const Reducer& reducer, bool exclusive, bool reverse)
      : reducer_(reducer), exclusive_(exclusive), reverse_(reverse) {}
  std::string_view name() const override { return "vector/running-sum"; }
  OrRefusal<int64_t> Prepare(Inputs /*in*/, Outputs /*out*/, ThreadPool& /*threads*/) override { return 0; }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const AxisSplit split = SplitAt(in[0], NormalizeAxis(in[1].Integer(0), in[0].rank()));
    const size_t size = in[0].element_size();
    const auto extent = static_cast<size_t>(split.extent);
    const auto inner = static_cast<size_t>(split.inner);
    const ptrdiff_t step = static_cast<ptrdiff_t>(inner) * (reverse_ ? -1 : 1);
    const auto sum = [&](size_t outer, size_t first, size_t columns) {
      const size_t start = ((outer * extent + (reverse_ ? extent - 1 : 0)) * inner + first) * size;
      std::byte* y = out[0].bytes() + start;
      if (exclusive_) std::memset(y, 0, columns * size);
      if (exclusive_ && extent == 1) return;
      reducer_.running(in[0].bytes() + start, y + (exclusive_ ? step * static_cast<ptrdiff_t>(size) : 0),
                       extent - (exclusive_ ? 1 : 0), step, columns);
    };
    ForLines(split, workspace.threads, [&](size_t outer, size_t first, size_t count) {
      if (inner > 1) return sum(outer, first, count);
      for (size_t row = outer; row < outer + count; ++row) sum(row, 0, 1);
    });
  }

 private:
  Reducer reducer_;
  bool exclusive_;
  bool reverse_;
};

Reducer ReducerFor(ReduceLoop kind, DType dtype) {
  const std::optional<LoopType> type = ToLoopType(dtype);
  return type ? BestLoops().reducer(kind, *type) : Reducer{};
}

}  // namespace

KernelChoice MakeReduceKernel(ReducedAxes axes, ReduceLoop kind, DType dtype, bool mean) {
  const Reducer reducer = ReducerFor(kind, dtype);
  if (reducer.rows == nullptr || (mean && !IsFloat(dtype))) return kNoLoopForType;
  return std::make_unique<ReduceKernel>(std::move(axes), reducer, mean);
}

KernelChoice MakeArgExtremeKernel(AxisFinder axis, ReduceLoop kind, DType dtype, bool last) {
  const Reducer reducer = ReducerFor(kind, dtype);
  if (reducer.find == nullptr) return kNoLoopForType;
  return std::make_unique<ArgExtremeKernel>(std::move(axis), reducer, last);
}

KernelPtr MakeHardmaxKernel(SplitFinder split) { return std::make_unique<HardmaxKernel>(std::move(split)); }

KernelChoice MakeRunningSumKernel(DType dtype, bool exclusive, bool reverse) {
  const Reducer reducer = ReducerFor(ReduceLoop::kSum, dtype);
  if (reducer.running == nullptr) return kNoLoopForType;
  return std::make_unique<RunningSumKernel>(reducer, exclusive, reverse);
}

}  // namespace edgeinfer
