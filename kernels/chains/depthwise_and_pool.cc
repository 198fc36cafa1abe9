// The stages that slide a window over each channel by itself: depthwise convolution and max pooling.
#include <cmath>

#include "kernels/chains/epilogue.h"
#include "kernels/gemm/packed_matrices.h"
#include "kernels/micro/row_copy.h"

namespace edgeinfer {
namespace {

// Calls visit(row, the first of the window's rows that is not padding) for each row of this thread's pixels.
template <typename Visit>
void ForEachWindowRow(const StageJob& job, WindowRow& window, const Visit& visit) {
  const StageShape& shape = job.shape;
  window.x_stride = job.in.stride;
  window.input_width = static_cast<ptrdiff_t>(shape.in.width);
  window.taps = static_cast<size_t>(shape.across.kernel);
  window.stride = static_cast<size_t>(shape.across.stride);
  window.y_stride = job.out.stride;
  window.channels = job.channels.size();
  const size_t step = job.rows.size() >= 2 * job.parts ? shape.out.width : 1;
  job.ForEachRow(job.own_pixels(step), [&](size_t pixel, size_t image, size_t y, Interval columns) {
    size_t skipped = 0;
    window.row_count = 0;
    for (ptrdiff_t tap = 0; tap < shape.down.kernel; ++tap) {
      const std::byte* row = job.InputRow(image, shape.down.InputAt(y, tap));
      if (row != nullptr) window.rows[window.row_count++] = row;
      if (window.row_count == 0) ++skipped;
    }
    window.first_column = shape.across.InputAt(columns.begin);
    window.y = job.out.At(pixel);
    window.outputs = columns.size();
    visit(skipped);
  });
}

class Depthwise : public Stage {
 public:
  Depthwise(const Tiles& tiles, const ConvLayer& layer, const EpilogueSteps& epilogue)
      : function_(tiles.depthwise(ToSize(layer.window.kernel.back()), ToSize(layer.window.strides.back()))),
        lanes_(tiles.depthwise_lanes),
        taps_(ToSize(layer.weights.count() / layer.groups)),
        epilogue_(tiles, layer, epilogue, ToSize(layer.groups), 1, lanes_) {
    const size_t channels = ToSize(layer.groups);
    const Shape shape = {static_cast<int64_t>(RoundUp(channels, lanes_) * taps_)};
    if (layer.quantization) {
      weights_ = Tensor::Zeros(DType::kInt16, shape);
      const auto* x = layer.weights.data<int8_t>();
      for (size_t c = 0; c < channels; ++c) {
        int16_t* y = weights_.data<int16_t>() + (c - c % lanes_) * taps_ + c % lanes_;
        for (size_t t = 0; t < taps_; ++t) y[t * lanes_] = *x++;
      }
    } else {
      Tensor floats(DType::kFloat32, shape);
      for (size_t c = 0; c < channels; c += lanes_)
        CopyPanel({layer.weights.bytes(), channels, 1, taps_, /*by_column=*/true}, c, lanes_,
                  floats.data<float>() + c * taps_);
      weights_ = InTypeOf(tiles, floats);
    }
    traits_ = {.name = layer.quantization ? "depthwise-int8" : "depthwise",
               .channels = channels,
               .element_size = tiles.element_size,
               .work_per_pixel =
                   static_cast<double>(channels) * (2 * static_cast<double>(taps_) + epilogue_.work_per_output()),
               .weight_bytes = ToSize(weights_.byte_count()),
               .window = layer.window,
               .keeps_channels_apart = true};
  }

  void Run(const StageJob& job) const override {
    DepthwiseJob row{.vector_stride = taps_ * lanes_,
                     .bias = epilogue_.Bias(0, job.channels.begin),
                     .input_zero_point = epilogue_.input_zero_point(),
                     .finish = epilogue_.FinishFor(0, job.channels.begin)};
    const size_t first_weight = job.channels.begin * taps_;
    ForEachWindowRow(job, row.window, [&](size_t skipped) {
      row.weights = weights_.bytes() + (first_weight + skipped * row.window.taps * lanes_) * weights_.element_size();
      function_(row);
      epilogue_.Activate(static_cast<std::byte*>(row.window.y), job.out.stride, row.window.outputs,
                         job.channels.size());
    });
  }

 private:
  DepthwiseFunction function_;
  size_t lanes_;
  size_t taps_;
  Tensor weights_;
  Epilogue epilogue_;
};

class MaxPool : public Stage {
 public:
  MaxPool(const Tiles& tiles, const Window& window, size_t channels)
      : tiles_(tiles),
        lowest_(tiles.element_size == 1 ? Tensor::Scalar(DType::kInt8, INT8_MIN)
                                        : InTypeOf(tiles, Tensor::Scalar(DType::kFloat32, -HUGE_VAL))) {
    traits_ = {.name = "max-pool",
               .channels = channels,
               .element_size = tiles.element_size,
               .work_per_pixel = 2 * static_cast<double>(channels) * static_cast<double>(ElementCount(window.kernel)),
               .window = window,
               .keeps_channels_apart = true};
  }

  void Run(const StageJob& job) const override {
    if (job.shape.in.pixels() == 0) return FillWithLowest(job);
    WindowRow row{};
    ForEachWindowRow(job, row, [&](size_t /*skipped*/) { tiles_.max_pool(row); });
  }

 private:
  void FillWithLowest(const StageJob& job) const {
    const Interval pixels = job.own_pixels();
    const size_t size = tiles_.element_size;
    for (size_t pixel = pixels.begin; pixel < pixels.end; ++pixel)
      CopyRows(lowest_.bytes(), 0, job.out.At(pixel), static_cast<ptrdiff_t>(size), traits_.channels, size);
  }

  const Tiles& tiles_;
  Tensor lowest_;  // The maximum of a window that holds only padding.
};

}  // namespace

StagePtr MakeDepthwiseStage(const Tiles& tiles, const ConvLayer& layer, const EpilogueSteps& epilogue) {
  return std::make_shared<Depthwise>(tiles, layer, epilogue);
}

StagePtr MakeMaxPoolStage(const Tiles& tiles, const Window& window, size_t channels) {
  return std::make_shared<MaxPool>(tiles, window, channels);
}

}  // namespace edgeinfer
