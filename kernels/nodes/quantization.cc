#include "kernels/nodes/quantization.h"

#include "kernels/micro/loops/loops.h"

namespace edgeinfer {
namespace {

int32_t ZeroPoint(Inputs in) { return in.has(2) ? static_cast<int32_t>(in[2].Integer(0)) : 0; }

class PerTensorKernel : public Kernel {
 public:
  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& /*threads*/) override {
    if (in[0].count() == 0) return kEmptyInput;
    if (in.has(1) && in[1].count() != 1) return Refusal{"it has a scale per channel or per block"};
    return 0;
  }

 protected:
  void Quantize(const Tensor& x, Tensor& y, float scale, int32_t zero_point, ThreadPool& threads) const {
    threads.ForChunks(x.count(), [&](size_t first, size_t count) {
      loops_.quantize(x.data<float>() + first, y.bytes() + first, count, scale, zero_point, y.dtype() == DType::kInt8);
    });
  }

  const Loops& loops_ = BestLoops();
};

class QuantizeKernel : public CopyableKernel<QuantizeKernel, PerTensorKernel> {
 public:
  std::string_view name() const override { return "vector/quantize"; }
  void Run(Inputs in, Outputs out, Workspace workspace) override {
    Quantize(in[0], out[0], *in[1].data<float>(), ZeroPoint(in), workspace.threads);
  }
};

class DequantizeKernel : public CopyableKernel<DequantizeKernel, PerTensorKernel> {
 public:
  std::string_view name() const override { return "vector/dequantize"; }
  void Run(Inputs in, Outputs out, Workspace workspace) override {
    workspace.threads.ForChunks(in[0].count(), [&](size_t first, size_t count) {
      loops_.dequantize(in[0].bytes() + first, out[0].data<float>() + first, count, *in[1].data<float>(), ZeroPoint(in),
                        in[0].dtype() == DType::kInt8);
    });
  }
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
    Quantize(in[0], out[0], scale, *out[2].data<uint8_t>(), workspace.threads);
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

KernelPtr MakeQuantizeKernel() { return std::make_unique<QuantizeKernel>(); }
KernelPtr MakeDequantizeKernel() { return std::make_unique<DequantizeKernel>(); }
KernelPtr MakeDynamicQuantizeKernel() { return std::make_unique<DynamicQuantizeKernel>(); }
KernelPtr MakeFlipSignKernel() { return std::make_unique<FlipSignKernel>(); }
KernelPtr MakeLookupKernel(const Tensor& table) { return std::make_unique<LookupKernel>(table); }

}  // namespace edgeinfer
