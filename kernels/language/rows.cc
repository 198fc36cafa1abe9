// Kernels that handle one token's row at a time: of an embedding table, of the cache, or of rotary positions.
#include <algorithm>
#include <utility>

#include "kernels/language/language_kernels.h"

namespace edgeinfer {
namespace {

class DequantizeRowsKernel : public CopyableKernel<DequantizeRowsKernel> {
 public:
  explicit DequantizeRowsKernel(const MatrixFormat& format) : format_(format) {}

  std::string_view name() const override { return "table/dequantize-rows"; }
  OrRefusal<int64_t> Prepare(Inputs /*in*/, Outputs /*out*/, ThreadPool& /*threads*/) override { return 0; }

  void Run(Inputs in, Outputs out, Workspace /*workspace*/) override {
    const StoredMatrix matrix = {format_, in[1].data<uint8_t>(), &in[2], in.has(3) ? &in[3] : nullptr};
    for (int64_t i = 0; i < in[0].count(); ++i) {
      matrix.Dequantize(CheckedIndex(in[0].Integer(i), format_.columns), i * format_.column_stride,
                        out[0].data<float>() + i * format_.depth);
    }
  }

 private:
  MatrixFormat format_;
};

class ReadRowsKernel : public CopyableKernel<ReadRowsKernel> {
 public:
  explicit ReadRowsKernel(std::shared_ptr<const DeferredReader> table) : table_(std::move(table)) {}

  std::string_view name() const override { return "table/read-rows"; }
  OrRefusal<int64_t> Prepare(Inputs /*in*/, Outputs /*out*/, ThreadPool& /*threads*/) override { return 0; }
  void Run(Inputs in, Outputs out, Workspace /*workspace*/) override { table_->ReadRows(in[0], out[0]); }

 private:
  std::shared_ptr<const DeferredReader> table_;
};

class CacheWriteKernel : public CopyableKernel<CacheWriteKernel> {
 public:
  std::string_view name() const override { return "copy/cache"; }
  bool works_in_place() const override { return true; }
  OrRefusal<int64_t> Prepare(Inputs /*in*/, Outputs /*out*/, ThreadPool& /*threads*/) override { return 0; }

  void Run(Inputs in, Outputs out, Workspace /*workspace*/) override {
    WriteToCache(in.has(0) ? &in[0] : nullptr, in[1], in[2], out[0]);
  }
};

class RotateKernel : public CopyableKernel<RotateKernel> {
 public:
  RotateKernel(bool interleaved, bool angle_per_element)
      : interleaved_(interleaved), angle_per_element_(angle_per_element) {}

  std::string_view name() const override { return "vector/rotate"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& /*threads*/) override {
    data_strides_ = BroadcastStrides(in[0].shape(), 4);
    angle_strides_ = BroadcastStrides(in[1].shape(), 4);
    return 0;
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const Shape& shape = out[0].shape();
    const size_t size = ToSize(shape[3]);
    const size_t pairs = ToSize(in[1].shape().back()) / (angle_per_element_ ? 2 : 1);
    workspace.threads.ParallelFor(
        shape[0] * shape[1], shape[2] * shape[3] * kElementWork, [&](int64_t begin, int64_t end) {
          for (int64_t outer = begin; outer < end; ++outer) {
            const int64_t index[] = {outer / shape[1], outer % shape[1]};
            const float* x = in[0].data<float>() + OffsetOf(index, data_strides_);
            int64_t angle = OffsetOf(index, angle_strides_);
            float* y = out[0].data<float>() + outer * shape[2] * shape[3];
            for (int64_t row = 0; row < shape[2]; ++row, x += data_strides_[2], angle += angle_strides_[2], y += size) {
              loops_.rotate_pairs(x, in[1].data<float>() + angle, in[2].data<float>() + angle, pairs, interleaved_,
                                  angle_per_element_ ? pairs : 0, y);
              std::copy(x + 2 * pairs, x + size, y + 2 * pairs);
            }
          }
        });
  }

 private:
  const Loops& loops_ = BestLoops();
  bool interleaved_;
  bool angle_per_element_;
  Shape data_strides_;
  Shape angle_strides_;
};

}  // namespace

KernelPtr MakeDequantizeRowsKernel(const MatrixFormat& format) {
  return std::make_unique<DequantizeRowsKernel>(format);
}

KernelPtr MakeReadRowsKernel(std::shared_ptr<const DeferredReader> table) {
  return std::make_unique<ReadRowsKernel>(std::move(table));
}

KernelPtr MakeCacheWriteKernel() { return std::make_unique<CacheWriteKernel>(); }

KernelPtr MakeRotateKernel(bool interleaved, bool angle_per_element) {
  return std::make_unique<RotateKernel>(interleaved, angle_per_element);
}

}  // namespace edgeinfer
