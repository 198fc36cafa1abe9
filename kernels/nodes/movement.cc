#include "kernels/nodes/movement.h"

#include <cstring>
#include <utility>
#include <vector>

#include "kernels/micro/loops/loops.h"
#include "kernels/micro/row_copy.h"

namespace edgeinfer {
namespace {

// A strided view in bytes, with neighbouring axes merged, innermost first.
struct CopyPlan {
  const Loops* loops = &BestLoops();
  ptrdiff_t offset = 0;
  size_t element = 0;
  size_t run = 0;  // Contiguous bytes.
  IntList sizes;
  IntList strides;

  CopyPlan(const StridedView& view, size_t element_size)
      : offset(static_cast<ptrdiff_t>(view.offset) * static_cast<ptrdiff_t>(element_size)),
        element(element_size),
        run(element_size) {
    for (size_t axis = view.sizes.size(); axis-- > 0;) {
      const int64_t size = view.sizes[axis];
      const int64_t stride = view.strides[axis] * static_cast<int64_t>(element_size);
      if (size == 1) continue;
      if (sizes.empty() && stride == static_cast<int64_t>(run)) {
        run *= static_cast<size_t>(size);
      } else if (!sizes.empty() && stride == strides.back() * sizes.back()) {
        sizes.back() *= size;
      } else {
        sizes.push_back(size);
        strides.push_back(stride);
      }
    }
    while (sizes.size() < 2) {
      sizes.push_back(1);
      strides.push_back(0);
    }
  }

  // Copies the blocks [begin, end), each of sizes[0] runs.
  void Copy(const std::byte* x, std::byte* y, int64_t begin, int64_t end) const {
    for (int64_t block = begin; block < end;) {
      int64_t from = offset;
      int64_t rest = block;
      for (size_t axis = 1; rest > 0; rest /= sizes[axis++]) from += rest % sizes[axis] * strides[axis];
      const int64_t count = std::min(end - block, sizes[1] - block % sizes[1]);
      CopyBlocks(x + from, y + static_cast<size_t>(block) * static_cast<size_t>(sizes[0]) * run,
                 static_cast<size_t>(count));
      block += count;
    }
  }

  // Neighbours along the second axis. Where either of the two is short, the loop must run along the other.
  void CopyBlocks(const std::byte* x, std::byte* y, size_t count) const {
    constexpr size_t kFewPlanes = 4;
    constexpr size_t kFewRuns = 8;
    constexpr size_t kCachedBlocks = 256;
    const auto rows = static_cast<size_t>(sizes[0]);
    const auto size = static_cast<ptrdiff_t>(run);
    const auto row_step = static_cast<ptrdiff_t>(strides[0]);
    const auto block_step = static_cast<ptrdiff_t>(strides[1]);
    const bool transposes = (run == 1 || run == 4) && run == element && block_step == size && row_step > 0;
    if (transposes && rows > 1 && rows <= kFewPlanes)
      return loops->interleave({x, 0, static_cast<size_t>(row_step) / run, y, 0, 1, rows, count, run});
    if (transposes && count > 1 && count <= kFewPlanes && static_cast<size_t>(row_step) == count * run)
      return loops->deinterleave({x, 0, rows, y, 0, 1, count, rows, run});
    if (rows >= kFewRuns || run > kFewRuns || count < kFewRuns) {
      for (size_t i = 0; i < count; ++i)
        CopyRows(x + static_cast<ptrdiff_t>(i) * block_step, row_step, y + i * rows * run, size, rows, run);
      return;
    }
    for (size_t first = 0; first < count; first += kCachedBlocks) {
      for (size_t row = 0; row < rows; ++row) {
        CopyRows(x + static_cast<ptrdiff_t>(first) * block_step + static_cast<ptrdiff_t>(row) * row_step, block_step,
                 y + (first * rows + row) * run, static_cast<ptrdiff_t>(rows) * size,
                 std::min(kCachedBlocks, count - first), run);
      }
    }
  }
};

class StridedCopyKernel : public CopyableKernel<StridedCopyKernel> {
 public:
  explicit StridedCopyKernel(ViewFinder view) : view_(std::move(view)) {}
  std::string_view name() const override { return "copy/strided"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs out, ThreadPool& /*threads*/) override {
    if (in[0].rank() == 0 && out[0].rank() == 0) return Refusal{"it is a scalar"};
    plans_.clear();
    int64_t taken = 0;
    for (size_t k = 0; k < out.size(); taken += out[k++].count())
      plans_.emplace_back(view_(in, out[k], taken), in[0].element_size());
    return 0;
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    for (size_t k = 0; k < out.size(); ++k) {
      if (out[k].count() == 0) continue;
      const CopyPlan& plan = plans_[k];
      const int64_t block_bytes = plan.sizes[0] * static_cast<int64_t>(plan.run);
      workspace.threads.ParallelFor(out[k].byte_count() / block_bytes, block_bytes, [&](int64_t begin, int64_t end) {
        plan.Copy(in[0].bytes(), out[k].bytes(), begin, end);
      });
    }
  }

 private:
  ViewFinder view_;
  std::vector<CopyPlan> plans_;
};

class ConcatKernel : public CopyableKernel<ConcatKernel> {
 public:
  explicit ConcatKernel(AxisFinder axis) : axis_(std::move(axis)) {}
  std::string_view name() const override { return "copy/concat"; }

  OrRefusal<int64_t> Prepare(Inputs /*in*/, Outputs out, ThreadPool& /*threads*/) override {
    const size_t axis = axis_(out[0].rank());
    rows_ = SplitAround(out[0].shape(), axis, axis).outer;
    return 0;
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const auto stride = static_cast<ptrdiff_t>(out[0].byte_count() / rows_);
    workspace.threads.ParallelFor(rows_, stride, [&](int64_t begin, int64_t end) {
      std::byte* y = out[0].bytes() + begin * stride;
      for (size_t i = 0; i < in.size(); ++i) {
        const auto length = static_cast<ptrdiff_t>(in[i].byte_count() / rows_);
        CopyRows(in[i].bytes() + begin * length, length, y, stride, static_cast<size_t>(end - begin),
                 static_cast<size_t>(length));
        y += length;
      }
    });
  }

 private:
  AxisFinder axis_;
  int64_t rows_ = 1;
};

class GatherKernel : public CopyableKernel<GatherKernel> {
 public:
  explicit GatherKernel(AxisFinder axis) : axis_(std::move(axis)) {}
  std::string_view name() const override { return "copy/gather"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& /*threads*/) override {
    const size_t axis = axis_(in[0].rank());
    split_ = SplitAround(in[0].shape(), axis, axis + 1);
    return 0;
  }

  void Run(Inputs in, Outputs out, Workspace /*workspace*/) override {
    const auto length = static_cast<ptrdiff_t>(split_.inner) * static_cast<ptrdiff_t>(in[0].element_size());
    const auto count = static_cast<ptrdiff_t>(in[1].count());
    for (ptrdiff_t i = 0; i < count; ++i) {
      const int64_t index = CheckedIndex(in[1].Integer(i), split_.extent);
      CopyRows(in[0].bytes() + index * length, static_cast<ptrdiff_t>(split_.extent) * length,
               out[0].bytes() + i * length, count * length, static_cast<size_t>(split_.outer),
               static_cast<size_t>(length));
    }
  }

 private:
  AxisFinder axis_;
  AxisSplit split_{};
};

// Exporters write `x[:, a:b] = y` with one index per element, so neighbouring targets are joined into runs.
class ScatterNdKernel : public CopyableKernel<ScatterNdKernel> {
 public:
  std::string_view name() const override { return "copy/scatter"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& /*threads*/) override {
    if (!in[1].has_data()) return Refusal{"its indices are computed from data"};
    if (in[1].count() == 0) return Refusal{"it has no indices"};
    const auto depth = static_cast<size_t>(in[1].shape().back());
    const size_t length = static_cast<size_t>(SplitAround(in[0].shape(), 0, depth).inner) * in[0].element_size();
    runs_.clear();
    for (int64_t next = 0; next < in[1].count();) {
      int64_t row = 0;
      for (size_t axis = 0; axis < depth; ++axis)
        row = row * in[0].dim(axis) + CheckedIndex(in[1].Integer(next++), in[0].dim(axis));
      const size_t offset = static_cast<size_t>(row) * length;
      if (runs_.empty() || runs_.back().offset + runs_.back().length != offset) runs_.push_back({offset, 0});
      runs_.back().length += length;
    }
    return 0;
  }

  void Run(Inputs in, Outputs out, Workspace /*workspace*/) override {
    out[0].CopyFrom(in[0]);
    const std::byte* updates = in[2].bytes();
    for (const ByteRun& run : runs_) {
      std::memcpy(out[0].bytes() + run.offset, updates, run.length);
      updates += run.length;
    }
  }

 private:
  struct ByteRun {
    size_t offset;
    size_t length;
  };
  std::vector<ByteRun> runs_;
};

class Padder {
 public:
  Padder(const Tensor& x, const PadAxes& axes, PadMode mode, const std::byte* fill)
      : axes_(axes), mode_(mode), fill_(fill), element_size_(x.element_size()) {
    for (size_t axis = 0; axis < x.rank(); ++axis) {
      if (axes[axis].before != 0 || axes[axis].after != 0) last_padded_ = axis;
    }
    size_t from = element_size_;
    size_t to = element_size_;
    for (size_t axis = x.rank(); axis-- > 0;) {
      from_strides_[axis] = std::exchange(from, from * static_cast<size_t>(axes[axis].size));
      to_strides_[axis] = std::exchange(to, to * static_cast<size_t>(axes[axis].padded()));
    }
  }

  void Write(const std::byte* x, std::byte* y, size_t axis) const {
    constexpr int64_t kCachedRows = 64;
    if (axis == last_padded_) return WriteRows(x, y, 1);
    const PadAxis& a = axes_[axis];
    const size_t stride = to_strides_[axis];
    const int64_t interior = std::max<int64_t>(a.before, 0);
    for (int64_t position = 0, count = 1; position < a.padded();
         position += count, y += static_cast<size_t>(count) * stride) {
      const int64_t origin = a.InputPosition(position, mode_);
      const bool joins = axis + 1 == last_padded_ && position >= interior;
      count = joins ? std::clamp<int64_t>(interior + a.kept() - position, 1, kCachedRows) : 1;
      if (origin < 0) {
        Fill(y, stride);
        continue;
      }
      const std::byte* from = x + static_cast<size_t>(origin) * from_strides_[axis];
      count > 1 ? WriteRows(from, y, static_cast<size_t>(count)) : Write(from, y, axis + 1);
    }
  }

 private:
  // Pads neighbouring rows along the last axis that has padding, each position for all the rows at once.
  void WriteRows(const std::byte* x, std::byte* y, size_t rows) const {
    const PadAxis& a = axes_[last_padded_];
    const size_t size = to_strides_[last_padded_];
    const auto from_step = static_cast<ptrdiff_t>(a.size) * static_cast<ptrdiff_t>(size);
    const auto to_step = static_cast<ptrdiff_t>(a.padded()) * static_cast<ptrdiff_t>(size);
    const int64_t interior = std::max<int64_t>(a.before, 0);
    for (int64_t position = 0, count = 1; position < a.padded();
         position += count, y += static_cast<size_t>(count) * size) {
      const int64_t origin = a.InputPosition(position, mode_);
      count = origin < 0             ? (position < interior ? std::min(interior, a.padded()) : a.padded()) - position
              : position == interior ? std::max<int64_t>(a.kept(), 1)
                                     : 1;
      const size_t bytes = static_cast<size_t>(count) * size;
      if (origin >= 0) {
        CopyRows(x + static_cast<size_t>(origin) * size, from_step, y, to_step, rows, bytes);
      } else {
        Fill(y, bytes);
        if (rows > 1) CopyRows(y, 0, y + to_step, to_step, rows - 1, bytes);
      }
    }
  }

  void Fill(std::byte* y, size_t bytes) const {
    if (std::equal(fill_ + 1, fill_ + element_size_, fill_))
      return void(std::memset(y, static_cast<int>(*fill_), bytes));
    CopyRows(fill_, 0, y, static_cast<ptrdiff_t>(element_size_), bytes / element_size_, element_size_);
  }

  const PadAxes& axes_;
  PadMode mode_;
  const std::byte* fill_;
  size_t element_size_;
  size_t last_padded_ = 0;
  std::array<size_t, kMaxRank> from_strides_{};
  std::array<size_t, kMaxRank> to_strides_{};
};

class PadKernel : public CopyableKernel<PadKernel> {
 public:
  PadKernel(std::function<PadAxes(Inputs)> axes, PadMode mode, Tensor fill)
      : find_axes_(std::move(axes)), mode_(mode), fill_(std::move(fill)) {}
  std::string_view name() const override { return "copy/pad"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& /*threads*/) override {
    if (in[0].rank() == 0) return Refusal{"it is a scalar"};
    axes_ = find_axes_(in);
    if (!fill_.defined()) fill_ = Tensor::Zeros(DType::kInt64, {});
    return 0;
  }

  void Run(Inputs in, Outputs out, Workspace /*workspace*/) override {
    PadInto(in[0], axes_, mode_, (in.has(2) && in[2].count() > 0 ? in[2] : fill_).bytes(), out[0].bytes());
  }

 private:
  std::function<PadAxes(Inputs)> find_axes_;
  PadMode mode_;
  Tensor fill_;
  PadAxes axes_;
};

}  // namespace

KernelPtr MakeStridedCopyKernel(ViewFinder view) { return std::make_unique<StridedCopyKernel>(std::move(view)); }
KernelPtr MakeConcatKernel(AxisFinder axis) { return std::make_unique<ConcatKernel>(std::move(axis)); }
KernelPtr MakeGatherKernel(AxisFinder axis) { return std::make_unique<GatherKernel>(std::move(axis)); }
KernelPtr MakeScatterNdKernel() { return std::make_unique<ScatterNdKernel>(); }

KernelPtr MakePadKernel(std::function<PadAxes(Inputs)> axes, PadMode mode, Tensor fill) {
  return std::make_unique<PadKernel>(std::move(axes), mode, std::move(fill));
}

void PadInto(const Tensor& x, const PadAxes& axes, PadMode mode, const std::byte* fill, std::byte* y) {
  Padder(x, axes, mode, fill).Write(x.bytes(), y, 0);
}

}  // namespace edgeinfer
