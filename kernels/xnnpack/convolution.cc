#include <algorithm>
#include <limits>
#include <utility>

#include "base/memory.h"
#include "kernels/micro/row_copy.h"
#include "kernels/nodes/movement.h"
#include "kernels/plane.h"
#include "kernels/xnnpack/adapter.h"
#include "kernels/xnnpack/layer_limits.h"
#include "kernels/xnnpack/packed_weights.h"
#include "kernels/xnnpack/xnn_kernels.h"

namespace edgeinfer {
namespace {

uint32_t U32(int64_t value) { return static_cast<uint32_t>(value); }

// From ONNX's [outputs, inputs, taps] to XNNPACK's [outputs, taps, inputs].
Tensor InputChannelsLast(const ConvLayer& layer, int64_t inputs) {
  const Tensor& weights = layer.weights;
  const int64_t blocks = weights.dim(0);
  const int64_t columns = weights.count() / blocks / inputs;
  if (inputs == 1 || columns == 1 || !weights.has_data()) return weights;
  Tensor reordered(weights.dtype(), weights.shape());
  const auto size = static_cast<ptrdiff_t>(weights.element_size());
  for (int64_t row = 0; row < blocks * columns; ++row) {
    CopyRows(weights.bytes() + (row / columns * inputs * columns + row % columns) * size,
             static_cast<ptrdiff_t>(columns) * size, reordered.bytes() + row * inputs * size, size,
             static_cast<size_t>(inputs), weights.element_size());
  }
  return reordered;
}

// For a clone. XNNPACK packs these layers even when it has been given their packed weights, so it needs something to
// read.
ConvLayer WithZeroWeights(ConvLayer layer) {
  layer.weights = Tensor::Zeros(layer.weights.dtype(), layer.weights.shape());
  return layer;
}

// XNNPACK does not check the size of its indirection buffer, which has up to a pointer per tap and output pixel.
void CheckIndirectionSize(const Plane& plane) {
  ToSize(CheckedMul(CheckedMul(plane.rows.output, plane.columns.output + 32),
                    CheckedMul(plane.taps(), 2 * sizeof(void*))));
}

// Padding that does not depend on the input's size can be resolved for any size that fits the window.
Plane FixedGeometry(const ConvLayer& layer) {
  constexpr int64_t kLargeEnough = int64_t{1} << 31;
  return {layer.window, Shape(layer.window.rank() + 2, kLargeEnough)};
}

// What a window that holds only padding gives. XNNPACK refuses an empty input, of which every window is such.
Tensor BlankPixel(const ConvLayer& layer) {
  const int64_t channels = layer.weights.dim(0);
  Tensor pixel(layer.quantization ? DType::kInt8 : DType::kFloat32, {channels});
  for (int64_t c = 0; c < channels; ++c) {
    const float bias = layer.bias.defined() ? static_cast<float>(layer.bias.Real(c)) : 0;
    if (const std::optional<LayerQuantization>& q = layer.quantization) {
      const float real = bias * q->input.scale * q->weight_scales[static_cast<size_t>(c)];
      pixel.data<int8_t>()[c] = QuantizeBound(layer.clamp(real), q->output);
    } else {
      pixel.data<float>()[c] = layer.clamp(bias);
    }
  }
  return pixel;
}

void FillWithPixel(const Tensor& pixel, Tensor& y) {
  const auto bytes = static_cast<ptrdiff_t>(pixel.byte_count());
  CopyRows(pixel.bytes(), 0, y.bytes(), bytes, ToSize(y.count() / pixel.count()), static_cast<size_t>(bytes));
}

class XnnConvolution : public XnnKernel {
 public:
  XnnConvolution(const ConvLayer& layer, Tensor blank_pixel, const PackedWeights& packed = {})
      : layer_(WithoutWeights(layer)),
        packed_(packed),
        blank_pixel_(std::move(blank_pixel)),
        quantized_(layer.quantization.has_value()) {
    const auto inputs = ToSize(layer.weights.dim(1));
    const auto groups = U32(layer.groups);
    const auto outputs = ToSize(layer.weights.dim(0)) / groups;
    work_per_output_ = layer.weights.count() / layer.weights.dim(0);
    depthwise_ = inputs == 1 && outputs == 1;
    // XNNPACK fixes the padding here, but SAME with a stride changes it with the size. Then we pad a copy.
    pads_a_copy_ =
        layer_.window.auto_pad != AutoPad::kExplicit && layer_.window.strides != Shape(layer_.window.rank(), 1);
    Plane plane = FixedGeometry(layer);
    WindowAxis& h = plane.rows;
    WindowAxis& w = plane.columns;
    if (pads_a_copy_) h.pad_begin = h.pad_end = w.pad_begin = w.pad_end = 0;
    const Tensor weights = InputChannelsLast(layer, layer.weights.dim(1));
    if (!quantized_) {
      CheckXnn(xnn_create_convolution2d_nhwc_f32(
          U32(h.pad_begin), U32(w.pad_end), U32(h.pad_end), U32(w.pad_begin), U32(h.kernel), U32(w.kernel),
          U32(h.stride), U32(w.stride), U32(h.dilation), U32(w.dilation), groups, inputs, outputs, groups * inputs,
          groups * outputs, weights.data<float>(), layer.bias.data<float>(), layer.clamp.min, layer.clamp.max,
          /*flags=*/0, nullptr, packed_.cache(), &op_));
      return;
    }
    const LayerQuantization& q = *layer.quantization;
    padding_value_[0] = static_cast<std::byte>(q.input.zero_point);
    CheckXnn(xnn_create_convolution2d_nhwc_qs8_qc8w(
        U32(h.pad_begin), U32(w.pad_end), U32(h.pad_end), U32(w.pad_begin), U32(h.kernel), U32(w.kernel), U32(h.stride),
        U32(w.stride), U32(h.dilation), U32(w.dilation), groups, inputs, outputs, groups * inputs, groups * outputs,
        q.input.zero_point, q.input.scale, q.weight_scales.data(), weights.data<int8_t>(), layer.bias.data<int32_t>(),
        q.output.zero_point, q.output.scale, QuantizeBound(layer.clamp.min, q.output),
        QuantizeBound(layer.clamp.max, q.output), /*flags=*/0, nullptr, packed_.cache(), &op_));
  }

  KernelPtr Clone() const override {
    return std::make_unique<XnnConvolution>(depthwise_ ? WithZeroWeights(layer_) : layer_, blank_pixel_, packed_);
  }
  std::string_view name() const override {
    if (quantized_) return depthwise_ ? "xnnpack/depthwise-int8" : "xnnpack/conv-int8";
    return "xnnpack/conv";
  }
  bool Packs(size_t input) const override { return input > 0; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs out, ThreadPool& threads) override {
    if (in[0].count() == 0) return 0;
    const Plane plane(layer_.window, in[0].shape());
    CheckIndirectionSize(plane);
    int64_t height = plane.rows.input;
    int64_t width = plane.columns.input;
    copy_bytes_ = 0;
    if (pads_a_copy_) {
      const size_t rank = in[0].rank();
      for (size_t axis = 0; axis < rank; ++axis) padding_[axis] = {in[0].dim(axis)};
      padding_[rank - 2] = {width, plane.columns.pad_begin, plane.columns.pad_end};
      if (rank == 4) padding_[1] = {height, plane.rows.pad_begin, plane.rows.pad_end};
      width = padding_[rank - 2].padded();
      height = rank == 4 ? padding_[1].padded() : 1;
      const Tensor copy(in[0].dtype(), {plane.batch, height, width, plane.channels}, nullptr);
      copy_bytes_ = RoundUp<int64_t>(copy.byte_count() + kOverreadBytes, kAlignment);
    }
    size_t workspace = 0;
    size_t alignment = 0;
    const auto reshape = quantized_ ? xnn_reshape_convolution2d_nhwc_qs8_qc8w : xnn_reshape_convolution2d_nhwc_f32;
    CheckXnn(reshape(op_, ToSize(plane.batch), ToSize(height), ToSize(width), &workspace, &alignment, nullptr, nullptr,
                     PlanThreads(threads, CheckedMul(out[0].count(), work_per_output_))));
    return copy_bytes_ + static_cast<int64_t>(workspace);
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    if (in[0].count() == 0) return FillWithPixel(blank_pixel_, out[0]);
    const void* x = in[0].bytes();
    if (pads_a_copy_) {
      PadInto(in[0], padding_, PadMode::kConstant, padding_value_.data(), workspace.scratch);
      x = workspace.scratch;
    }
    std::byte* rest = workspace.scratch + copy_bytes_;
    CheckXnn(
        quantized_
            ? xnn_setup_convolution2d_nhwc_qs8_qc8w(op_, rest, static_cast<const int8_t*>(x), out[0].data<int8_t>())
            : xnn_setup_convolution2d_nhwc_f32(op_, rest, static_cast<const float*>(x), out[0].data<float>()));
    Execute(workspace.threads);
  }

 private:
  ConvLayer layer_;
  PackedWeights packed_;
  Tensor blank_pixel_;
  bool quantized_;
  bool depthwise_;
  bool pads_a_copy_;
  int64_t work_per_output_;
  PadAxes padding_;
  std::array<std::byte, sizeof(float)> padding_value_{};
  int64_t copy_bytes_ = 0;
};

}  // namespace

KernelChoice MakeXnnConv(const ConvLayer& layer) {
  if (layer.transposed || layer.window.rank() > 2) return Refusal{"it is transposed, or has three spatial axes"};
  if (const std::optional<Refusal> refusal = CheckXnnLayer(layer)) return *refusal;
  for (size_t axis = 0; axis < layer.window.rank(); ++axis) {
    if ((layer.window.kernel[axis] - 1) * layer.window.dilations[axis] >= std::numeric_limits<int32_t>::max())
      return Refusal{"its window spans more than 32 bits can count"};
  }
  return std::make_unique<XnnConvolution>(layer, BlankPixel(layer));
}

}  // namespace edgeinfer
