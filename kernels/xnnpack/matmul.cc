#include <array>

#include "kernels/xnnpack/adapter.h"
#include "kernels/xnnpack/layer_limits.h"
#include "kernels/xnnpack/packed_weights.h"
#include "kernels/xnnpack/xnn_kernels.h"

namespace edgeinfer {
namespace {

class XnnDense : public XnnKernel {
 public:
  explicit XnnDense(const DenseLayer& layer, const PackedWeights& packed = {})
      : layer_(WithoutWeights(layer)),
        packed_(packed),
        quantized_(layer.quantization.has_value()),
        inputs_(layer.weights.dim(layer.weights_by_output ? 1 : 0)) {
    const size_t inputs = ToSize(inputs_);
    const size_t outputs = ToSize(layer.weights.count() / inputs_);
    const uint32_t flags = layer.weights_by_output ? 0 : XNN_FLAG_TRANSPOSE_WEIGHTS;
    if (!quantized_) {
      CheckXnn(xnn_create_fully_connected_nc_f32(inputs, outputs, inputs, outputs, layer.weights.data<float>(),
                                                 layer.bias.data<float>(), layer.clamp.min, layer.clamp.max, flags,
                                                 nullptr, packed_.cache(), &op_));
      return;
    }
    const LayerQuantization& q = *layer.quantization;
    CheckXnn(xnn_create_fully_connected_nc_qs8_qc8w(
        inputs, outputs, inputs, outputs, q.input.zero_point, q.input.scale, q.weight_scales.data(),
        layer.weights.data<int8_t>(), layer.bias.data<int32_t>(), q.output.zero_point, q.output.scale,
        QuantizeBound(layer.clamp.min, q.output), QuantizeBound(layer.clamp.max, q.output), flags, nullptr,
        packed_.cache(), &op_));
  }

  KernelPtr Clone() const override { return std::make_unique<XnnDense>(layer_, packed_); }
  std::string_view name() const override { return quantized_ ? "xnnpack/dense-int8" : "xnnpack/dense"; }
  bool Packs(size_t input) const override { return input > 0; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs out, ThreadPool& threads) override {
    const auto reshape = quantized_ ? xnn_reshape_fully_connected_nc_qs8_qc8w : xnn_reshape_fully_connected_nc_f32;
    CheckXnn(reshape(op_, ToSize(in[0].count() / inputs_), PlanThreads(threads, CheckedMul(out[0].count(), inputs_))));
    return 0;
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    CheckXnn(quantized_ ? xnn_setup_fully_connected_nc_qs8_qc8w(op_, in[0].data<int8_t>(), out[0].data<int8_t>())
                        : xnn_setup_fully_connected_nc_f32(op_, in[0].data<float>(), out[0].data<float>()));
    Execute(workspace.threads);
  }

 private:
  DenseLayer layer_;
  PackedWeights packed_;
  bool quantized_;
  int64_t inputs_;
};

class XnnMatMul : public XnnKernel {
 public:
  XnnMatMul() { CheckXnn(xnn_create_batch_matrix_multiply_nc_f32(/*flags=*/0, &op_)); }
  KernelPtr Clone() const override { return std::make_unique<XnnMatMul>(); }
  std::string_view name() const override { return "xnnpack/matmul"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs out, ThreadPool& threads) override {
    const Tensor& a = in[0];
    const Tensor& b = in[1];
    const size_t batch_rank = std::max<size_t>({a.rank(), b.rank(), 3}) - 2;
    // More batch axes overflow XNNPACK's stack.
    if (batch_rank > XNN_MAX_TENSOR_DIMS) return Refusal{"it has too many batch axes"};
    if (a.count() == 0) return kEmptyInput;
    const auto batch_of = [&](const Tensor& factor) {
      std::array<size_t, XNN_MAX_TENSOR_DIMS> sizes{};
      for (size_t back = 1; back <= batch_rank; ++back)
        sizes[batch_rank - back] = back + 2 <= factor.rank() ? ToSize(factor.dim(factor.rank() - 2 - back)) : 1;
      return sizes;
    };
    size_t workspace = 0;
    size_t alignment = 0;
    CheckXnn(xnn_reshape_batch_matrix_multiply_nc_f32(
        op_, batch_rank, batch_of(a).data(), batch_of(b).data(), a.rank() > 1 ? ToSize(a.dim(a.rank() - 2)) : 1,
        ToSize(a.shape().back()), b.rank() > 1 ? ToSize(b.shape().back()) : 1, &workspace, &alignment,
        PlanThreads(threads, CheckedMul(out[0].count(), a.shape().back()))));
    return static_cast<int64_t>(workspace);
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    CheckXnn(xnn_setup_batch_matrix_multiply_nc_f32(op_, workspace.scratch, in[0].data<float>(), in[1].data<float>(),
                                                    out[0].data<float>()));
    Execute(workspace.threads);
  }
};

}  // namespace

KernelChoice MakeXnnDense(const DenseLayer& layer) {
  if (const std::optional<Refusal> refusal = CheckXnnLayer(layer)) return *refusal;
  return std::make_unique<XnnDense>(layer);
}

KernelChoice MakeXnnMatMul() {
  if (!XnnpackIsUsable()) return kXnnpackUnusable;
  return std::make_unique<XnnMatMul>();
}

}  // namespace edgeinfer
