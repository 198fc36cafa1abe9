// Depthwise convolution with any window. For each run of outputs, it lists the taps that lie on the input.
#include "base/memory.h"
#include "kernels/micro/loops/loops.h"
#include "kernels/nodes/convolution.h"
#include "kernels/nodes/window_taps.h"
#include "kernels/plane.h"

namespace edgeinfer {
namespace {

class DepthwiseKernel : public CopyableKernel<DepthwiseKernel> {
 public:
  explicit DepthwiseKernel(const ConvLayer& layer)
      : window_(layer.window),
        transposed_(layer.transposed),
        clamp_(layer.clamp),
        weights_(DType::kFloat32, {layer.weights.count() / layer.groups, layer.groups}),
        bias_(layer.bias.defined() ? layer.bias : Tensor::Zeros(DType::kFloat32, {layer.groups})) {
    const auto* x = layer.weights.data<float>();
    for (int64_t channel = 0; channel < layer.groups; ++channel) {
      for (int64_t tap = 0; tap < weights_.dim(0); ++tap) weights_.data<float>()[tap * layer.groups + channel] = *x++;
    }
  }

  std::string_view name() const override { return "vector/depthwise"; }
  bool Packs(size_t input) const override { return input > 0; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& threads) override {
    constexpr int64_t kLongestRun = 128;
    plane_ = Plane(window_, in[0].shape(), transposed_);
    runs_ = SplitIntoRuns(plane_.columns, transposed_, kLongestRun);
    list_bytes_ = RoundUp<int64_t>(plane_.taps() * int64_t{sizeof(WindowTap)}, kAlignment);
    return threads.size() * list_bytes_;
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const int64_t per_row = std::ssize(runs_);
    const int64_t count = plane_.output_rows() * per_row;
    workspace.threads.ForParts(count, out[0].count() / count * plane_.taps(),
                               [&](int64_t part, int64_t begin, int64_t end) {
                                 auto* list = reinterpret_cast<WindowTap*>(workspace.scratch + part * list_bytes_);
                                 for (int64_t row = begin / per_row; row * per_row < end; ++row) {
                                   const int64_t first = std::max<int64_t>(begin - row * per_row, 0);
                                   const int64_t last = std::min(end - row * per_row, per_row);
                                   RunRow(in[0], out[0], row, {runs_.data() + first, runs_.data() + last}, list);
                                 }
                               });
  }

 private:
  void RunRow(const Tensor& x, Tensor& y, int64_t row, std::span<const OutputRun> runs, WindowTap* list) const {
    const Plane::Row place = plane_.RowAt(row);
    const AxisTaps layers = TapsAt(plane_.layers, place.layer, transposed_);
    const AxisTaps rows = TapsAt(plane_.rows, place.row, transposed_);
    const auto channels = static_cast<size_t>(plane_.channels);
    // A stride too long for this has runs of one output.
    const size_t stride = static_cast<size_t>(plane_.columns.stride) * channels;
    for (const OutputRun& run : runs) {
      WindowTap* next = list;
      for (int64_t i = 0; i < layers.count; ++i) {
        for (int64_t j = 0; j < rows.count; ++j) {
          const int64_t number = (layers.Tap(i) * plane_.rows.kernel + rows.Tap(j)) * plane_.columns.kernel;
          const int64_t pixel = plane_.InputPixel(place.image, layers.Input(i), rows.Input(j));
          for (int64_t k = 0; k < run.taps.count; ++k)
            *next++ = {static_cast<size_t>(number + run.taps.Tap(k)), static_cast<size_t>(pixel + run.taps.Input(k))};
        }
      }
      loops_.slide_depthwise({.x = x.data<float>(),
                              .x_step = next == list  ? 0
                                        : transposed_ ? channels
                                                      : stride,
                              .taps = list,
                              .tap_count = static_cast<size_t>(next - list),
                              .weights = weights_.data<float>(),
                              .bias = bias_.data<float>(),
                              .y = y.data<float>() + (row * plane_.columns.output + run.first) * plane_.channels,
                              .y_step = transposed_ ? stride : channels,
                              .outputs = static_cast<size_t>(run.count),
                              .channels = channels,
                              .min = clamp_.min,
                              .max = clamp_.max});
    }
  }

  const Loops& loops_ = BestLoops();
  Window window_;
  bool transposed_;
  Clamp clamp_;
  Tensor weights_;
  Tensor bias_;
  Plane plane_;
  std::vector<OutputRun> runs_;
  int64_t list_bytes_ = 0;
};

}  // namespace

KernelChoice MakeDepthwiseKernel(const ConvLayer& layer) {
  if (layer.quantization) return Refusal{"its data is int8"};
  if (layer.weights.count() == 0) return kEmptyWeights;
  if (layer.weights.dim(0) != layer.groups || layer.weights.dim(1) != 1) return Refusal{"it is not depthwise"};
  return std::make_unique<DepthwiseKernel>(layer);
}

}  // namespace edgeinfer
