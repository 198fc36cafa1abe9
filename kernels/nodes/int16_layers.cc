// Integer products through int16, which holds an 8-bit value less any zero point.
//   1. The weights are widened and packed once, unless they are computed.
//   2. Each run widens its input into scratch memory, with the padding that a convolution needs.
//   3. A convolution gathers the windows of a block of pixels into rows, and multiplies those by the weights.
#include "kernels/nodes/int16_layers.h"

#include <vector>

#include "base/memory.h"
#include "kernels/micro/loops/loops.h"
#include "kernels/plane.h"

namespace edgeinfer {
namespace {

constexpr size_t kPixelsPerBlock = 32;

int32_t ZeroPointAt(const Tensor& zero_points, size_t channel) {
  return zero_points.defined()
             ? static_cast<int32_t>(zero_points.Integer(zero_points.count() == 1 ? 0 : static_cast<int64_t>(channel)))
             : 0;
}

int32_t ByteAt(const Tensor& tensor, size_t i) {
  return tensor.dtype() == DType::kInt8 ? int32_t{tensor.data<int8_t>()[i]} : tensor.data<uint8_t>()[i];
}

// Room for `count` int16, and for the GEMM to read a little past them, where the weights are zero.
int64_t Int16Bytes(int64_t count) { return RoundUp<int64_t>(CheckedMul(count, 2) + kOverreadBytes, kAlignment); }

class Int16Kernel : public Kernel {
 protected:
  size_t PackedCount(size_t columns, size_t depth) const {
    return RoundUp(columns, loops_.gemm_panel) * RoundUp(depth, kGemmDepthStep);
  }

  // element(column, k) is a weight; zero_point(column) is taken off it.
  template <typename Element, typename ZeroPoint>
  void Pack(size_t columns, size_t depth, const Element& element, const ZeroPoint& zero_point, int16_t* packed) const {
    const size_t panel = loops_.gemm_panel;
    const size_t interleave = loops_.gemm_interleave;
    std::fill_n(packed, PackedCount(columns, depth), 0);
    for (size_t column = 0; column < columns; ++column) {
      const int32_t zero = zero_point(column);
      int16_t* to = packed + column / panel * panel * RoundUp(depth, kGemmDepthStep) + column % panel * interleave;
      for (size_t k = 0; k < depth; to += panel * interleave) {
        for (size_t i = 0; i < interleave && k < depth; ++i) to[i] = static_cast<int16_t>(element(column, k++) - zero);
      }
    }
  }

  void Widen(Inputs in, size_t first, size_t count, int16_t* y) const {
    loops_.widen(in[0].bytes() + first, y, count, in.has(2) ? ZeroPointAt(in[2], 0) : 0, in[0].dtype() == DType::kInt8);
  }

  const Loops& loops_ = BestLoops();
  Tensor packed_;
};

class Int16Conv : public CopyableKernel<Int16Conv, Int16Kernel> {
 public:
  Int16Conv(const Window& window, int64_t groups, const Tensor& weights, const Tensor& zero_points)
      : window_(window),
        groups_(ToSize(groups)),
        inputs_(ToSize(weights.dim(1))),
        outputs_(ToSize(weights.dim(0)) / groups_),
        taps_(ToSize(ElementCount(window.kernel))) {
    const size_t depth = taps_ * inputs_;
    packed_ = Tensor(DType::kInt16,
                     {static_cast<int64_t>(groups_ * (is_depthwise() ? taps_ : PackedCount(outputs_, depth)))});
    auto* packed = packed_.data<int16_t>();
    for (size_t g = 0; g < groups_; ++g) {
      const auto element = [&](size_t column, size_t k) {
        return ByteAt(weights, ((g * outputs_ + column) * inputs_ + k % inputs_) * taps_ + k / inputs_);
      };
      const auto zero_point = [&](size_t column) { return ZeroPointAt(zero_points, g * outputs_ + column); };
      for (size_t t = 0; is_depthwise() && t < taps_; ++t)
        packed[t * groups_ + g] = static_cast<int16_t>(element(0, t) - zero_point(0));
      if (!is_depthwise()) Pack(outputs_, depth, element, zero_point, packed + g * PackedCount(outputs_, depth));
    }
  }

  std::string_view name() const override { return is_depthwise() ? "vector/depthwise-int16" : "vector/conv-int16"; }
  bool Packs(size_t input) const override { return input == 1; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& threads) override {
    plane_ = Plane(window_, in[0].shape());
    const WindowAxis& h = plane_.rows;
    const WindowAxis& w = plane_.columns;
    row_length_ = CheckedMul(w.pad_begin + w.input + w.pad_end, plane_.channels);
    image_length_ = CheckedMul(h.pad_begin + h.input + h.pad_end, row_length_);
    offsets_.clear();
    for (int64_t t = 0; t < plane_.taps(); ++t)
      offsets_.push_back(ToSize(t / w.kernel * h.dilation * row_length_ + t % w.kernel * w.dilation * plane_.channels));
    image_bytes_ = Int16Bytes(CheckedMul(plane_.batch, image_length_));
    block_bytes_ = Int16Bytes(CheckedMul(kPixelsPerBlock, static_cast<int64_t>(taps_ * inputs_)));
    return CheckedAdd(image_bytes_, threads.size() * block_bytes_);
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    auto* image = reinterpret_cast<int16_t*>(workspace.scratch);
    WidenAndPad(in, image);
    const size_t channels = groups_ * outputs_;
    workspace.threads.ForParts(
        out[0].count() / static_cast<int64_t>(channels), static_cast<int64_t>(channels * taps_ * inputs_),
        [&](int64_t part, int64_t begin, int64_t end) {
          auto* block = reinterpret_cast<int16_t*>(workspace.scratch + image_bytes_ + part * block_bytes_);
          for (auto pixel = static_cast<size_t>(begin); pixel < static_cast<size_t>(end); pixel += kPixelsPerBlock) {
            Convolve(image, pixel, std::min(kPixelsPerBlock, static_cast<size_t>(end) - pixel), block,
                     out[0].data<int32_t>() + pixel * channels);
          }
        });
  }

 private:
  bool is_depthwise() const { return inputs_ == 1 && outputs_ == 1; }

  void WidenAndPad(Inputs in, int16_t* image) const {
    const int64_t length = plane_.columns.input * plane_.channels;
    if (image_length_ == plane_.rows.input * length) return Widen(in, 0, static_cast<size_t>(in[0].count()), image);
    int16_t* done = image;
    for (int64_t row = 0; row < plane_.batch * plane_.rows.input; ++row) {
      int16_t* start = image + row / plane_.rows.input * image_length_ +
                       (row % plane_.rows.input + plane_.rows.pad_begin) * row_length_ +
                       plane_.columns.pad_begin * plane_.channels;
      std::fill(done, start, 0);
      Widen(in, static_cast<size_t>(row * length), static_cast<size_t>(length), start);
      done = start + length;
    }
    std::fill(done, image + plane_.batch * image_length_, 0);
  }

  // Calls visit(i, where the window starts) for `count` output pixels from `first` on.
  template <typename Visit>
  void ForEachWindow(const int16_t* image, size_t first, size_t count, const Visit& visit) const {
    int64_t column = static_cast<int64_t>(first) % plane_.columns.output;
    int64_t row = static_cast<int64_t>(first) / plane_.columns.output;
    for (size_t i = 0; i < count; ++row, column = 0) {
      const int16_t* line = image + row / plane_.rows.output * image_length_ +
                            row % plane_.rows.output * plane_.rows.stride * row_length_;
      for (; i < count && column < plane_.columns.output; ++column)
        visit(i++, line + column * plane_.columns.stride * plane_.channels);
    }
  }

  void Convolve(const int16_t* image, size_t first, size_t count, int16_t* block, int32_t* y) const {
    const size_t channels = groups_ * outputs_;
    if (is_depthwise()) {
      return ForEachWindow(image, first, count, [&](size_t i, const int16_t* x) {
        loops_.depthwise_int16(x, offsets_.data(), packed_.data<int16_t>(), taps_, y + i * channels, channels);
      });
    }
    const size_t depth = taps_ * inputs_;
    const auto kernel_width = static_cast<size_t>(plane_.columns.kernel);
    const size_t taps_per_copy = groups_ == 1 && plane_.columns.dilation == 1 ? kernel_width : 1;
    const bool reads_in_place = taps_ == 1 && plane_.rows.stride == 1 && plane_.columns.stride == 1;
    for (size_t g = 0; g < groups_; ++g) {
      if (!reads_in_place) {
        ForEachWindow(image, first, count, [&](size_t i, const int16_t* x) {
          for (size_t t = 0; t < taps_; t += taps_per_copy)
            std::copy_n(x + offsets_[t] + g * inputs_, taps_per_copy * inputs_, block + i * depth + t * inputs_);
        });
      }
      loops_.gemm_int16(reads_in_place ? image + (first * groups_ + g) * inputs_ : block,
                        reads_in_place ? groups_ * inputs_ : depth,
                        packed_.data<int16_t>() + g * PackedCount(outputs_, depth), y + g * outputs_, channels, count,
                        outputs_, RoundUp(depth, kGemmDepthStep));
    }
  }

  Window window_;
  size_t groups_;
  size_t inputs_;  // Per group, as is outputs_.
  size_t outputs_;
  size_t taps_;
  Plane plane_;
  int64_t row_length_ = 0;  // Of the padded int16 image.
  int64_t image_length_ = 0;
  std::vector<size_t> offsets_;
  int64_t image_bytes_ = 0;
  int64_t block_bytes_ = 0;
};

class Int16MatMul : public CopyableKernel<Int16MatMul, Int16Kernel> {
 public:
  Int16MatMul(const Tensor& weights, const Tensor& zero_points) {
    if (!weights.defined()) return;
    depth_ = ToSize(weights.dim(0));
    columns_ = ToSize(weights.dim(1));
    packed_ = Tensor(DType::kInt16, {static_cast<int64_t>(PackedCount(columns_, depth_))});
    PackMatrix(weights, 0, zero_points, packed_.data<int16_t>());
  }

  std::string_view name() const override { return "vector/matmul-int16"; }
  bool Packs(size_t input) const override { return input == 1 && packed_.defined(); }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs out, ThreadPool& /*threads*/) override {
    widened_bytes_ = Int16Bytes(in[0].count());
    if (packed_.defined()) return widened_bytes_;
    if (in[0].count() == 0 || in[0].rank() < 2 || in[1].rank() < 2) return Refusal{"a factor is empty or a vector"};
    depth_ = ToSize(in[0].shape().back());
    columns_ = ToSize(in[1].shape().back());
    // One matrix for all rows, or one per item of an unbroadcast batch.
    batches_ = ToSize(in[1].count()) / (depth_ * columns_);
    const size_t rows = ToSize(in[0].count()) / depth_;
    if (ToSize(out[0].count()) != rows * columns_ ||
        (batches_ > 1 && batches_ * ToSize(in[0].dim(in[0].rank() - 2)) != rows))
      return Refusal{"its batches broadcast"};
    return widened_bytes_ + Int16Bytes(static_cast<int64_t>(PackedCount(columns_, depth_)));
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    auto* widened = reinterpret_cast<int16_t*>(workspace.scratch);
    int16_t* weights =
        packed_.defined() ? packed_.data<int16_t>() : reinterpret_cast<int16_t*>(workspace.scratch + widened_bytes_);
    Widen(in, 0, static_cast<size_t>(in[0].count()), widened);
    const size_t rows = static_cast<size_t>(in[0].count()) / depth_ / batches_;
    const size_t panel = loops_.gemm_panel;
    const size_t depth = RoundUp(depth_, kGemmDepthStep);
    for (size_t batch = 0; batch < batches_; ++batch) {
      if (!packed_.defined()) PackMatrix(in[1], batch * depth_ * columns_, in.has(3) ? in[3] : Tensor(), weights);
      workspace.threads.ParallelFor(static_cast<int64_t>(CeilDiv(columns_, panel)),
                                    static_cast<int64_t>(rows * panel * depth), [&](int64_t begin, int64_t end) {
                                      const size_t first = static_cast<size_t>(begin) * panel;
                                      loops_.gemm_int16(
                                          widened + batch * rows * depth_, depth_, weights + first * depth,
                                          out[0].data<int32_t>() + batch * rows * columns_ + first, columns_, rows,
                                          std::min(static_cast<size_t>(end) * panel, columns_) - first, depth);
                                    });
    }
  }

 private:
  void PackMatrix(const Tensor& matrices, size_t first, const Tensor& zero_points, int16_t* packed) const {
    Pack(
        columns_, depth_, [&](size_t column, size_t k) { return ByteAt(matrices, first + k * columns_ + column); },
        [&](size_t column) { return ZeroPointAt(zero_points, column); }, packed);
  }

  size_t depth_ = 0;
  size_t columns_ = 0;
  size_t batches_ = 1;
  int64_t widened_bytes_ = 0;
};

}  // namespace

KernelChoice MakeInt16ConvKernel(const Window& window, int64_t groups, const Tensor& weights,
                                 const Tensor& zero_points) {
  if (weights.count() == 0) return kEmptyWeights;
  return std::make_unique<Int16Conv>(window, groups, weights, zero_points);
}

KernelChoice MakeInt16MatMulKernel(const Tensor& weights, const Tensor& zero_points) {
  if (weights.defined() && weights.count() == 0) return kEmptyWeights;
  return std::make_unique<Int16MatMul>(weights, zero_points);
}

}  // namespace edgeinfer
