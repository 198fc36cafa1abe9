#include "kernels/nodes/quantization.h"

#include "kernels/micro/loops/loops.h"

namespace edgeinfer {
namespace {

class PerTensorKernel : public Kernel {
 public:
  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& /*threads*/) override {
    if (in[0].count() == 0) return kEmptyInput;
    return 0;
  }

 protected:
  const Loops& loops_ = BestLoops();
};

class LinearKernel : public CopyableKernel<LinearKernel> {
 public:
  LinearKernel(AxisFinder axis, bool quantizes) : axis_(std::move(axis)), quantizes_(quantizes) {}
  std::string_view name() const override { return quantizes_ ? "vector/quantize" : "vector/dequantize"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& /*threads*/) override {
    split_ = {1, 1, in[0].count()};
    if (in[1].count() == 1) return 0;
    const size_t axis = axis_(in[0].rank());
    split_ = SplitAround(in[0].shape(), axis, axis + 1);
    if (in[1].rank() != 1 || in[1].count() != split_.extent) return Refusal{"it has a scale per block"};
    return 0;
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const auto inner = static_cast<size_t>(split_.inner);
    const auto channels = static_cast<size_t>(split_.extent);
    workspace.threads.ForChunks(in[0].count(), [&](size_t first, size_t count) {
      size_t channel = first / inner % channels;
      for (size_t length = std::min(count, inner - first % inner); count > 0; length = std::min(count, inner)) {
        Convert(in, out[0], first, length, channel);
        first += length;
        count -= length;
        if (++channel == channels) channel = 0;
      }
    });
  }

 private:
  void Convert(Inputs in, Tensor& y, size_t first, size_t count, size_t channel) const {
    const float scale = in[1].data<float>()[channel];
    const auto zero = static_cast<int32_t>(in.has(2) ? in[2].Integer(static_cast<int64_t>(channel)) : 0);
    if (quantizes_)
      return loops_.quantize(in[0].data<float>() + first, y.bytes() + first, count, scale, zero,
                             y.dtype() == DType::kInt8);
    loops_.dequantize(in[0].bytes() + first, y.data<float>() + first, count, scale, zero,
                      in[0].dtype() == DType::kInt8);
  }

  const Loops& loops_ = BestLoops();
  AxisFinder axis_;
  bool quantizes_;
  AxisSplit split_{};
};

class DynamicQuantizeKernel : public CopyableKernel<DynamicQuantizeKernel, PerTensorKernel> {
 public:
  std::string_view name() const override { return "vector/dynamic-quantize"; }
  void Run(Inputs in, Outputs out, Workspace workspace) override {
    float low = 0;
    float high = 0;
    loops_.find_range(in[0].data<float>(), static_cast<size_t>(in[0].count()), &low, &high);
    const float scale = low == high ? 1 : (high - low) / 255;
    const float lowest = -low;
    *out[1].data<float>() = scale;
    loops_.quantize(&lowest, out[2].bytes(), 1, scale, 0, /*is_signed=*/false);
    workspace.threads.ForChunks(in[0].count(), [&](size_t first, size_t count) {
      loops_.quantize(in[0].data<float>() + first, out[0].bytes() + first, count, scale, *out[2].data<uint8_t>(),
                      /*is_signed=*/false);
    });
  }
};

class FlipSignKernel : public CopyableKernel<FlipSignKernel, PerTensorKernel> {
 public:
  std::string_view name() const override { return "vector/flip-sign"; }
  void Run(Inputs in, Outputs out, Workspace /*workspace*/) override {
    loops_.flip_sign(in[0].data<uint8_t>(), out[0].data<uint8_t>(), static_cast<size_t>(in[0].count()));
  }
};

class LookupKernel : public CopyableKernel<LookupKernel, PerTensorKernel> {
 public:
  explicit LookupKernel(Tensor table) : table_(std::move(table)) {}
  std::string_view name() const override { return "table/lookup-int8"; }
  bool works_in_place() const override { return true; }
  void Run(Inputs in, Outputs out, Workspace workspace) override {
    workspace.threads.ForChunks(in[0].count(), [&](size_t first, size_t count) {
      const int8_t* zero = table_.data<int8_t>() + 128;
      const int8_t* x = in[0].data<int8_t>() + first;
      std::transform(x, x + count, out[0].data<int8_t>() + first, [zero](int8_t value) { return zero[value]; });
    });
  }

 private:
  Tensor table_;
};

}  // namespace

KernelPtr MakeQuantizeKernel(AxisFinder axis) {
  return std::make_unique<LinearKernel>(std::move(axis), /*quantizes=*/true);
}
KernelPtr MakeDequantizeKernel(AxisFinder axis) {
  return std::make_unique<LinearKernel>(std::move(axis), /*quantizes=*/false);
}
KernelPtr MakeDynamicQuantizeKernel() { return std::make_unique<DynamicQuantizeKernel>(); }
KernelPtr MakeFlipSignKernel() { return std::make_unique<FlipSignKernel>(); }
KernelPtr MakeLookupKernel(const Tensor& table) { return std::make_unique<LookupKernel>(table); }

}  // namespace edgeinfer
