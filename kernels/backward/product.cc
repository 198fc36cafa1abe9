// A batch of matrix products. Threads share it in one of three ways:
//   - by matrix, if there are several;
//   - by depth, if the result is small and its sums are long, as a layer's weight gradient is;
//   - otherwise by rows or by columns, whichever are more.
#include <algorithm>

#include "kernels/backward/kernels.h"
#include "kernels/backward/multiplier.h"

namespace edgeinfer {
namespace {

class ProductKernel : public CopyableKernel<ProductKernel> {
 public:
  ProductKernel(bool transpose_a, bool transpose_b) : transpose_a_(transpose_a), transpose_b_(transpose_b) {}
  std::string_view name() const override { return "tiles/product"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs out, ThreadPool& threads) override {
    if (in[0].count() == 0) return kEmptyInput;
    const Shape& shape = out[0].shape();
    const size_t rank = shape.size();
    const bool is_one_matrix = in[1].rank() == 2 && !transpose_a_;
    columns_ = ToSize(shape.back());
    rows_ = ToSize(is_one_matrix ? out[0].count() / shape.back() : shape[rank - 2]);
    depth_ = ToSize(in[0].dim(in[0].rank() - (transpose_a_ ? 2 : 1)));
    batch_ = is_one_matrix ? Shape() : Shape(std::span(shape).first(rank - 2));
    for (const size_t i : {0, 1}) strides_[i] = BroadcastStrides(in[i].shape(), rank);
    const bool is_deep =
        ElementCount(batch_) == 1 && transpose_a_ && !in.has(2) && rows_ * columns_ <= kLargestPartialSum;
    parts_ = is_deep ? std::min(depth_ / kLeastPartDepth, kMostPartialSums) : 0;
    return FloatBytes(CheckedMul(static_cast<int64_t>(multiplier_.ScratchFloats()), threads.size()) +
                      static_cast<int64_t>(parts_ * WholeVectors(rows_ * columns_)));
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const MatrixView a = {in[0].data<float>(), ToSize(in[0].shape().back()), transpose_a_};
    const MatrixView b = {in[1].data<float>(), ToSize(in[1].shape().back()), transpose_b_};
    const ProductTarget all = {
        out[0].data<float>(), columns_, rows_, columns_, depth_, in.has(2) ? in[2].data<float>() : nullptr};
    if (parts_ > 0) return RunByDepth(a, b, all.y, workspace);
    ElementCount(batch_) > 1 ? RunByMatrix(a, b, all, workspace) : RunBySide(a, b, all, workspace);
  }

 private:
  static constexpr size_t kLargestPartialSum = 32 << 10;
  static constexpr size_t kLeastPartDepth = 768;

  float* ScratchOf(Workspace workspace, int64_t thread) const {
    return reinterpret_cast<float*>(workspace.scratch) + static_cast<size_t>(thread) * multiplier_.ScratchFloats();
  }
  int64_t Work() const { return int64_t{1} * rows_ * columns_ * depth_; }

  void RunByMatrix(MatrixView a, MatrixView b, const ProductTarget& all, Workspace workspace) const {
    workspace.threads.ForParts(ElementCount(batch_), Work(), [&](int64_t thread, int64_t begin, int64_t end) {
      for (int64_t item = begin; item < end; ++item) {
        std::array factors = {a, b};
        int64_t rest = item;
        for (size_t axis = batch_.size(); axis-- > 0; rest /= batch_[axis]) {
          for (const size_t i : {0, 1}) factors[i].data += rest % batch_[axis] * strides_[i][axis];
        }
        ProductTarget target = all;
        target.y += static_cast<size_t>(item) * rows_ * columns_;
        multiplier_.Multiply(factors[0], factors[1], target, ScratchOf(workspace, thread));
      }
    });
  }

  void RunBySide(MatrixView a, MatrixView b, const ProductTarget& all, Workspace workspace) const {
    const bool by_rows = rows_ >= columns_;
    const size_t side = by_rows ? rows_ : columns_;
    const size_t unit = by_rows ? multiplier_.tiles().rows : multiplier_.tiles().panel;
    const auto units = static_cast<int64_t>(CeilDiv(side, unit));
    workspace.threads.ForParts(units, Work() / units, [&](int64_t thread, int64_t begin, int64_t end) {
      const size_t first = static_cast<size_t>(begin) * unit;
      ProductTarget target = all;
      (by_rows ? target.rows : target.columns) = std::min(static_cast<size_t>(end) * unit, side) - first;
      target.y += by_rows ? first * columns_ : first;
      if (!by_rows && target.bias != nullptr) target.bias += first;
      multiplier_.Multiply(by_rows ? a.From(first, 0) : a, by_rows ? b : b.From(0, first), target,
                           ScratchOf(workspace, thread));
    });
  }

  // The left-hand factor has to be transposed, so the narrower one takes that place.
  void RunByDepth(MatrixView a, MatrixView b, float* y, Workspace workspace) const {
    const bool swaps = rows_ > columns_;
    const MatrixView left = swaps ? b.Transposed() : a;
    const MatrixView right = swaps ? a.Transposed() : b;
    const size_t rows = swaps ? columns_ : rows_;
    const size_t columns = swaps ? rows_ : columns_;
    const size_t size = WholeVectors(rows * columns);
    float* sums = ScratchOf(workspace, workspace.threads.size());
    const auto parts = static_cast<int64_t>(parts_);
    workspace.threads.ForParts(parts, Work() / parts, [&](int64_t thread, int64_t begin, int64_t end) {
      for (auto part = static_cast<size_t>(begin); part < static_cast<size_t>(end); ++part) {
        const size_t first = depth_ / parts_ * part;
        const size_t depth = part + 1 == parts_ ? depth_ - first : depth_ / parts_;
        multiplier_.Multiply(left.From(0, first), right.From(first, 0),
                             {sums + part * size, columns, rows, columns, depth}, ScratchOf(workspace, thread));
      }
    });
    multiplier_.loops().add_rows({sums + size, size, sums, 0, parts_ - 1, rows * columns});
    swaps ? multiplier_.loops().transpose({sums, columns, y, rows, rows, columns})
          : void(std::copy_n(sums, rows * columns, y));
  }

  Multiplier multiplier_;
  bool transpose_a_;
  bool transpose_b_;
  size_t rows_ = 0;
  size_t columns_ = 0;
  size_t depth_ = 0;
  size_t parts_ = 0;  // Of the depth, if threads share that.
  Shape batch_;
  std::array<Shape, 2> strides_;
};

}  // namespace

KernelPtr MakeProductKernel(bool transpose_a, bool transpose_b) {
  return std::make_unique<ProductKernel>(transpose_a, transpose_b);
}

}  // namespace edgeinfer
