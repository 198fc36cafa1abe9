// For each matrix of the batch:
//   1. Pack the keys, times the scale, and the values into this thread's scratch.
//   2. For a block of queries, multiply by the keys and add the mask, take the softmax, and multiply by the values.
#include "kernels/nodes/attention.h"

#include <array>
#include <cmath>
#include <cstring>

#include "base/memory.h"
#include "kernels/micro/loops/loops.h"
#include "kernels/micro/tiles/tiles.h"

namespace edgeinfer {
namespace {

using Quad = float __attribute__((vector_size(16)));

// From [depth][columns] to the panels of Tiles::gemm.
void PackScaled(const Tiles& tiles, const float* x, size_t depth, size_t columns, float scale, float* y) {
  for (size_t first = 0; first < columns; first += tiles.panel) {
    const size_t count = std::min(tiles.panel, columns - first);
    const size_t width = RoundUp(count, tiles.lanes);
    for (size_t k = 0; k < depth; ++k, y += width) {
      const float* row = x + k * columns + first;
      size_t i = 0;
      for (Quad quad; i + 4 <= count; i += 4) {
        std::memcpy(&quad, row + i, sizeof quad);
        *reinterpret_cast<Quad*>(y + i) = quad * scale;
      }
      for (; i < width; ++i) y[i] = i < count ? row[i] * scale : 0;
    }
  }
}

class Attention : public CopyableKernel<Attention> {
 public:
  Attention(const AttentionInputs& inputs, float scale) : inputs_(inputs), scale_(scale) {}
  std::string_view name() const override { return "tiles/attention"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs out, ThreadPool& threads) override {
    const Shape& shape = out[0].shape();
    const size_t rank = shape.size();
    const Tensor& q = in[inputs_.queries];
    const Tensor& k = in[inputs_.keys];
    rows_ = ToSize(q.dim(q.rank() - 2));
    depth_ = ToSize(q.shape().back());
    keys_ = ToSize(k.shape().back());
    width_ = ToSize(shape.back());
    // A mask may repeat along anything but the keys, and may not be what makes the scores larger.
    const bool odd_mask =
        inputs_.mask && (in[*inputs_.mask].rank() == 0 || in[*inputs_.mask].shape().back() != k.shape().back());
    if (odd_mask) return Refusal{"its mask repeats along the keys"};
    if (shape[rank - 2] != q.dim(q.rank() - 2)) return Refusal{"its mask has more rows than there are queries"};
    if (k.count() == 0) return Refusal{"its keys are empty"};
    batch_ = Shape(std::span(shape).first(rank - 2));
    const std::array operands = {inputs_.queries, inputs_.keys, inputs_.values, inputs_.mask.value_or(inputs_.queries)};
    for (size_t i = 0; i < operands.size(); ++i) strides_[i] = BroadcastStrides(in[operands[i]].shape(), rank);
    block_rows_ =
        std::min(rows_, std::clamp<size_t>(kScoreBytes / sizeof(float) / keys_ / tiles_.rows, 4, 32) * tiles_.rows);
    zeros_ = Tensor::Zeros(DType::kFloat32, {Padded(std::max(keys_, width_))});
    packed_keys_ = ToSize(CheckedMul(q.shape().back(), Padded(keys_)));
    packed_values_ = ToSize(CheckedMul(k.shape().back(), Padded(width_)));
    const int64_t scores = CheckedMul(static_cast<int64_t>(block_rows_), Padded(keys_));
    part_bytes_ = CheckedMul(CheckedAdd(scores, int64_t{1} * packed_keys_ + packed_values_), sizeof(float));
    return CheckedMul(part_bytes_, threads.size());
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const auto rows = static_cast<int64_t>(rows_);
    workspace.threads.ForParts(ElementCount(batch_) * rows,
                               static_cast<int64_t>(keys_) * static_cast<int64_t>(depth_ + width_ + kElementWork),
                               [&](int64_t part, int64_t begin, int64_t end) {
                                 for (int64_t item = begin / rows; item * rows < end; ++item) {
                                   RunItem(in, item, static_cast<size_t>(std::max<int64_t>(begin - item * rows, 0)),
                                           static_cast<size_t>(std::min(end - item * rows, rows)),
                                           out[0].data<float>() + static_cast<size_t>(item) * rows_ * width_,
                                           reinterpret_cast<float*>(workspace.scratch + part * part_bytes_));
                                 }
                               });
  }

 private:
  static constexpr size_t kScoreBytes = 32 << 10;

  static int64_t Padded(size_t count) {
    return RoundUp<int64_t>(static_cast<int64_t>(count), kAlignment / sizeof(float));
  }

  const float* MatrixOf(const Tensor& tensor, const Shape& strides, int64_t item) const {
    const auto* matrix = tensor.data<float>();
    for (size_t axis = batch_.size(); axis-- > 0; item /= batch_[axis]) matrix += item % batch_[axis] * strides[axis];
    return matrix;
  }

  void RunItem(Inputs in, int64_t item, size_t begin, size_t end, float* y, float* scratch) const {
    float* values = scratch + packed_keys_;
    float* scores = values + packed_values_;
    PackScaled(tiles_, MatrixOf(in[inputs_.keys], strides_[1], item), depth_, keys_, scale_, scratch);
    PackScaled(tiles_, MatrixOf(in[inputs_.values], strides_[2], item), keys_, width_, 1, values);
    const float* queries = MatrixOf(in[inputs_.queries], strides_[0], item);
    const float* mask = inputs_.mask ? MatrixOf(in[*inputs_.mask], strides_[3], item) : nullptr;
    const auto mask_stride = static_cast<size_t>(strides_[3][batch_.size()]);
    for (size_t row = begin; row < end; row += block_rows_) {
      const size_t count = std::min(block_rows_, end - row);
      const Finish masked = {mask != nullptr ? mask + row * mask_stride : nullptr, mask_stride, -HUGE_VALF, HUGE_VALF};
      tiles_.gemm({queries + row * depth_, depth_, scratch, depth_, 0, depth_, zeros_.bytes(), scores, keys_, count,
                   keys_, masked});
      loops_.softmax_rows(scores, scores, count, keys_, /*logarithm=*/false);
      tiles_.gemm({scores, keys_, values, keys_, 0, keys_, zeros_.bytes(), y + row * width_, width_, count, width_,
                   Finish{.min = -HUGE_VALF, .max = HUGE_VALF}});
    }
  }

  const Loops& loops_ = BestLoops();
  const Tiles& tiles_ = *loops_.float_tiles;
  AttentionInputs inputs_;
  float scale_;
  size_t rows_ = 0;
  size_t depth_ = 0;
  size_t keys_ = 0;
  size_t width_ = 0;
  size_t block_rows_ = 0;
  size_t packed_keys_ = 0;  // In elements, as are the values.
  size_t packed_values_ = 0;
  int64_t part_bytes_ = 0;
  Shape batch_;
  std::array<Shape, 4> strides_;  // Of the queries, keys, values and mask, along the output's axes.
  Tensor zeros_;
};

}  // namespace

KernelPtr MakeAttentionKernel(const AttentionInputs& inputs, float scale) {
  return std::make_unique<Attention>(inputs, scale);
}

}  // namespace edgeinfer
