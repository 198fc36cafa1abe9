// Which layers the stages take, and which stage takes a convolution.
#include <cmath>
#include <cstring>

#include "kernels/chains/stages.h"
#include "kernels/gemm/winograd_plan.h"

namespace edgeinfer {
namespace {

// Small enough that no position on a window overflows a 32-bit word.
constexpr int64_t kLargestWindowNumber = 4096;
// Channels times side of a typical feature map (64 x 56, 512 x 7), for a model whose sizes are free.
constexpr size_t kLikelyChannelsTimesSide = 3584;
constexpr size_t kSmallestLikelySide = 7;
constexpr size_t kLargestLikelySide = 56;
constexpr size_t kFewestWinogradChannels = 8;
constexpr size_t kCoresOfAPi = 4;
// With more, a window could lie wholly in the padding, where any rounding error of its tile would stand out.
constexpr int64_t kMostWinogradPadding = 2;
// Of the direct product's cost. Winograd also takes more memory, and rounds more, so it must win clearly.
constexpr double kMostWinogradCostShare = 0.9;
// A group with fewer outputs would be mostly padding, or would not repay gathering its inputs.
constexpr int64_t kFewestPointwiseGroupOutputs = 4;
constexpr int64_t kFewestGatheredGroupOutputs = 24;

bool AllAre(std::span<const int64_t> list, int64_t value) {
  return std::all_of(list.begin(), list.end(), [=](int64_t entry) { return entry == value; });
}

std::optional<Refusal> CheckNumbers(const Tensor& weights, const Clamp& clamp,
                                    const std::optional<LayerQuantization>& quantization) {
  if (weights.count() == 0) return kEmptyWeights;
  if (!(clamp.min <= clamp.max)) return Refusal{"its clamp leaves no value"};
  if (!quantization) return std::nullopt;
  if (!clamp.is_identity()) return Refusal{"it clamps int8 results"};
  for (const float scale : quantization->weight_scales) {
    if (!std::isfinite(quantization->input.scale * scale / quantization->output.scale))
      return Refusal{"its scales are out of range"};
  }
  return std::nullopt;
}

std::optional<Refusal> CheckWindow(const Window& window) {
  const auto is_small = [](std::span<const int64_t> list) {
    return std::all_of(list.begin(), list.end(), [](int64_t n) { return n >= 0 && n <= kLargestWindowNumber; });
  };
  if (window.rank() != 1 && window.rank() != 2) return Refusal{"it has more than two spatial axes"};
  if (!is_small(window.kernel) || !is_small(window.strides) || !is_small(window.dilations) || !is_small(window.pads))
    return Refusal{"its window, stride, dilation or padding is too large"};
  return std::nullopt;
}

bool TakesDepthwise(const Tiles& tiles, const Window& window) {
  const int64_t taps = window.kernel.back();
  const int64_t rows = window.rank() == 2 ? window.kernel[0] : 1;
  return window.dilations.back() == 1 && rows <= static_cast<int64_t>(kMostWindowRows) &&
         std::max(window.pads[window.rank() - 1], window.pads.back()) <= taps / 2 &&
         tiles.depthwise(ToSize(taps), ToSize(window.strides.back())) != nullptr;
}

// Networks halve the feature map as they double the channels, and most start from 224 pixels a side or more.
Extent LikelyOutput(size_t channels) {
  const size_t side = std::clamp<size_t>(kLikelyChannelsTimesSide / channels, kSmallestLikelySide, kLargestLikelySide);
  return {1, side, side};
}

// Of a 3x3 window, in multiply-adds. Weights that do not stay in the cache also push the gathered rows out of it, and
// the sums between passes.
double DirectCost(const Tiles& tiles, size_t inputs, size_t outputs, const Extent& output) {
  const double pixels =
      static_cast<double>(output.batch) * static_cast<double>(output.height) * static_cast<double>(output.width);
  const double depth = 9 * static_cast<double>(inputs);
  const auto columns = static_cast<double>(outputs);
  const auto size = static_cast<double>(tiles.element_size);
  const double pushed_out = NearCache().shared ? NearCache().MissRate(depth * columns * size) * 2 * pixels * depth : 0;
  return pixels * depth * columns + kWorkPerMissedByte * size * (depth * columns + pushed_out);
}

// Nothing for the direct product. The choice changes the rounding, so it must not depend on the number of threads.
std::optional<WinogradMethod> ChooseWinograd(const Tiles& tiles, const ConvLayer& layer,
                                             const std::optional<Extent>& known_output) {
  const Window& window = layer.window;
  if (layer.quantization || layer.groups != 1 || window.rank() != 2 || !AllAre(window.kernel, 3) ||
      !AllAre(window.strides, 1) || !AllAre(window.dilations, 1))
    return std::nullopt;
  if (*std::max_element(window.pads.begin(), window.pads.end()) > kMostWinogradPadding) return std::nullopt;
  const size_t outputs = ToSize(layer.weights.dim(0));
  const size_t inputs = ToSize(layer.weights.dim(1));
  if (std::min(inputs, outputs) < kFewestWinogradChannels) return std::nullopt;
  const Extent output = known_output.value_or(LikelyOutput(std::max(inputs, outputs)));
  double best = kMostWinogradCostShare * DirectCost(tiles, inputs, outputs, output);
  std::optional<WinogradMethod> chosen;
  for (const WinogradMethod method : {WinogradMethod{2, false}, {4, false}, {2, true}, {4, true}}) {
    if (method.side == 4 && tiles.winograd_4x4.input == nullptr) continue;
    const double count = static_cast<double>(output.batch) * static_cast<double>(CeilDiv(output.height, method.side)) *
                         static_cast<double>(CeilDiv(output.width, method.side));
    const double cost =
        WinogradPlan(tiles, method, inputs, outputs).Cheapest(count, NearCache().shared ? kCoresOfAPi : 1).cost;
    if (cost >= best) continue;
    best = cost;
    chosen = method;
  }
  return chosen;
}

}  // namespace

bool IsPointwise(const Window& window) {
  return AllAre(window.kernel, 1) && AllAre(window.strides, 1) && AllAre(window.pads, 0);
}

bool IsDepthwise(const ConvLayer& layer) {
  return layer.groups > 1 && layer.weights.dim(0) == layer.groups && layer.weights.dim(1) == 1;
}

std::optional<Refusal> CheckConvStage(const Tiles& tiles, const ConvLayer& layer) {
  if (layer.transposed) return Refusal{"it is transposed"};
  if (const std::optional<Refusal> refusal = CheckWindow(layer.window)) return refusal;
  if (const std::optional<Refusal> refusal = CheckNumbers(layer.weights, layer.clamp, layer.quantization))
    return refusal;
  // On some cores XNNPACK adds two products in 16 bits, which overflows with this weight.
  if (layer.quantization && std::memchr(layer.weights.bytes(), INT8_MIN, ToSize(layer.weights.count())) != nullptr)
    return std::nullopt;
  if (IsDepthwise(layer)) {
    if (TakesDepthwise(tiles, layer.window)) return std::nullopt;
    return Refusal{"there is no depthwise tile for its window"};
  }
  const int64_t fewest = IsPointwise(layer.window) ? kFewestPointwiseGroupOutputs : kFewestGatheredGroupOutputs;
  if (layer.groups > 1 && layer.weights.dim(0) / layer.groups < fewest)
    return Refusal{"its groups have too few outputs"};
  return std::nullopt;
}

std::optional<Refusal> CheckDenseStage(const DenseLayer& layer) {
  return CheckNumbers(layer.weights, layer.clamp, layer.quantization);
}

std::optional<Refusal> CheckMaxPoolStage(const Window& window) {
  if (const std::optional<Refusal> refusal = CheckWindow(window)) return refusal;
  if (!AllAre(window.dilations, 1)) return Refusal{"its window is dilated"};
  for (size_t i = 0; i < window.pads.size(); ++i) {
    if (window.pads[i] >= window.kernel[i % window.rank()]) return Refusal{"a window lies wholly in the padding"};
  }
  if (window.rank() == 2 && window.kernel[0] > static_cast<int64_t>(kMostWindowRows))
    return Refusal{"its window has too many rows"};
  return std::nullopt;
}

StagePtr MakeConvStage(const Tiles& tiles, const ConvLayer& layer, const EpilogueSteps& epilogue,
                       const std::optional<Extent>& output, bool may_use_winograd) {
  if (IsDepthwise(layer) && TakesDepthwise(tiles, layer.window)) return MakeDepthwiseStage(tiles, layer, epilogue);
  const std::optional<WinogradMethod> method = may_use_winograd ? ChooseWinograd(tiles, layer, output) : std::nullopt;
  return method ? MakeWinogradStage(tiles, layer, epilogue, *method) : MakeGemmConvStage(tiles, layer, epilogue);
}

}  // namespace edgeinfer
