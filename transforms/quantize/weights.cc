// For each channel, or each block of one:
//   1. Try several scales, and take the one with the least error. A weight counts by the power of its input.
//   2. Round. In a window, whose inputs are much alike, the errors are made to cancel.
//   3. Move the bias against the error that is left, times the inputs' means.
#include "transforms/quantize/weights.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/checked.h"
#include "base/compare.h"

namespace edgeinfer {
namespace {

struct CodeRange {
  float lowest;
  float highest;
  // The codes that the largest weight may get. Past the range it is clipped.
  float first_trial;
  float trial_step;
  int trials;
};

// Symmetric int8 leaves out -128. Of int4, the largest weight takes the side that has one more code.
constexpr CodeRange kInt8Codes = {-127, 127, 127, 4, 8};
constexpr CodeRange kInt4Codes = {-8, 7, -7, -0.25F, 9};
// The sums of products need the rest of int32.
constexpr double kLargestBias = 1 << 30;
constexpr float kSmallestScale = 1e-12F;

float CodeOf(float scaled, const CodeRange& range) {
  return static_cast<float>(std::lrint(std::clamp(scaled, range.lowest, range.highest)));
}

// For given codes the best scale is their correlation with the weights, so each trial is refined by that.
float BestScale(std::span<const float> weights, std::span<const float> importance, const CodeRange& range) {
  const float peak = *std::ranges::max_element(weights, {}, [](float weight) { return std::abs(weight); });
  const float largest = range.lowest == -range.highest ? std::abs(peak) : peak;
  if (std::abs(peak) < kSmallestScale * range.highest) return kSmallestScale;
  float best_scale = largest / range.first_trial;
  double best_fit = 0;
  for (int trial = 0; trial < range.trials; ++trial) {
    const float inverse = (range.first_trial + static_cast<float>(trial) * range.trial_step) / largest;
    double correlation = 0;
    double power = 0;
    for (size_t i = 0; i < weights.size(); ++i) {
      const double code = CodeOf(weights[i] * inverse, range);
      correlation += importance[i] * code * weights[i];
      power += importance[i] * code * code;
    }
    if (power > 0 && correlation * correlation / power > best_fit) {
      best_fit = correlation * correlation / power;
      best_scale = static_cast<float>(correlation / power);
    }
  }
  return best_scale;
}

// Rounds the other way those weights that lay nearest to the middle, until the errors sum to under half a step.
void CancelErrors(std::span<const float> weights, float scale, const CodeRange& range, std::span<float> codes) {
  const auto error = [&](size_t i) { return codes[i] - weights[i] / scale; };
  float total = 0;
  for (size_t i = 0; i < codes.size(); ++i) total += error(i);
  const float direction = total > 0 ? 1 : -1;
  for (int64_t flips = std::lrint(std::abs(total)); flips > 0; --flips) {
    std::optional<size_t> worst;
    for (size_t i = 0; i < codes.size(); ++i) {
      const bool can_move = codes[i] - direction >= range.lowest && codes[i] - direction <= range.highest;
      if (can_move && direction * error(i) > (worst ? direction * error(*worst) : 0)) worst = i;
    }
    if (!worst) return;
    codes[*worst] -= direction;
  }
}

class ChannelRounder {
 public:
  ChannelRounder(const Layer& layer, const TensorRange* input)
      : layer_(layer),
        input_(input),
        weights_(ToSize(layer.depth())),
        importance_(weights_.size(), 1),
        codes_(weights_.size()) {}

  void Load(int64_t channel) {
    channel_ = channel;
    for (int64_t i = 0; i < layer_.depth(); ++i)
      weights_[i] = layer_.tensor().data<float>()[layer_.IndexOf(channel, i)];
    if (input_ == nullptr) return;
    // An input that was silent in calibration may not stay so.
    constexpr double kShareForEveryInput = 0.05;
    for (int64_t i = 0; i < layer_.depth(); ++i) importance_[i] = static_cast<float>(InputOf(i).mean_square);
    const double mean =
        std::accumulate(importance_.begin(), importance_.end(), 0.0) / static_cast<double>(importance_.size());
    for (float& power : importance_) power = static_cast<float>(mean > 0 ? power / mean + kShareForEveryInput : 1);
  }

  // Of the weights from `first` on, `count` at most. Returns their scale.
  float Round(size_t first, size_t count, const CodeRange& range, float least_scale = 0) {
    count = std::min(count, weights_.size() - first);
    const std::span<const float> weights = std::span(weights_).subspan(first, count);
    const std::span<float> codes = std::span(codes_).subspan(first, count);
    float scale = BestScale(weights, std::span(importance_).subspan(first, count), range);
    if (std::abs(scale) < least_scale) scale = least_scale;
    std::ranges::transform(weights, codes.begin(), [&](float weight) { return CodeOf(weight / scale, range); });
    const auto taps = static_cast<size_t>(layer_.taps);
    for (size_t i = 0; taps > 1 && i < count; i += taps)
      CancelErrors(weights.subspan(i, taps), scale, range, codes.subspan(i, taps));
    return scale;
  }

  // Without data, the large weights of a block are the likeliest to matter.
  void FavourLargeWeights(size_t block) {
    for (size_t first = 0; first < weights_.size(); first += block) {
      const std::span<const float> weights =
          std::span(weights_).subspan(first, std::min(block, weights_.size() - first));
      const float usual = std::sqrt(std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0F) /
                                    static_cast<float>(weights.size()));
      for (size_t i = 0; i < weights.size(); ++i) importance_[first + i] = usual + std::abs(weights[i]);
    }
  }

  void Store(Tensor& codes) const {
    for (int64_t i = 0; i < layer_.depth(); ++i)
      codes.SetInteger(layer_.IndexOf(channel_, i), static_cast<int64_t>(codes_[i]));
  }

  double MeanError(float scale) const {
    double error = 0;
    for (int64_t i = 0; i < layer_.depth(); ++i) error += (codes_[i] * scale - weights_[i]) * InputOf(i).mean;
    return error;
  }

 private:
  const ChannelRange& InputOf(int64_t i) const { return input_->channels[ToSize(layer_.InputOf(channel_, i))]; }

  const Layer& layer_;
  const TensorRange* input_;
  int64_t channel_ = 0;
  std::vector<float> weights_;
  std::vector<float> importance_;
  std::vector<float> codes_;
};

QuantizedWeights ToInt8(const Layer& layer, const TensorRange* input) {
  QuantizedWeights result{Tensor(DType::kInt8, layer.tensor().shape()), Tensor(DType::kFloat32, {layer.channels()})};
  if (input != nullptr && !layer.node->Is("MatMul")) result.bias = Tensor(DType::kFloat32, {layer.channels()});
  ChannelRounder rounder(layer, input);
  for (int64_t c = 0; c < layer.channels(); ++c) {
    rounder.Load(c);
    // The bias is stored in steps of both scales, which a pruned channel would make too fine.
    const double bias = result.bias.defined() && layer.bias() != nullptr ? layer.bias()->Real(c) : 0;
    const double least_scale = bias != 0 ? std::abs(bias) / input->scaling.scale / kLargestBias : 0;
    const float scale = rounder.Round(0, SIZE_MAX, kInt8Codes, static_cast<float>(least_scale));
    result.scales.SetReal(c, scale);
    rounder.Store(result.codes);
    if (result.bias.defined()) result.bias.SetReal(c, bias - rounder.MeanError(scale));
  }
  return result;
}

QuantizedWeights ToInt4(const Layer& layer, const TensorRange* input) {
  const int64_t blocks = CeilDiv(layer.depth(), kWeightsPerBlock);
  const bool by_rows = layer.output_axis == 0;
  QuantizedWeights result{
      Tensor(DType::kInt4, layer.tensor().shape()),
      Tensor(DType::kFloat32, by_rows ? Shape{layer.channels(), blocks} : Shape{blocks, layer.channels()})};
  ChannelRounder rounder(layer, input);
  for (int64_t c = 0; c < layer.channels(); ++c) {
    rounder.Load(c);
    if (input == nullptr) rounder.FavourLargeWeights(kWeightsPerBlock);
    for (int64_t block = 0; block < blocks; ++block)
      result.scales.SetReal(by_rows ? c * blocks + block : block * layer.channels() + c,
                            rounder.Round(ToSize(block * kWeightsPerBlock), kWeightsPerBlock, kInt4Codes));
    rounder.Store(result.codes);
  }
  return result;
}

}  // namespace

QuantizedWeights QuantizeWeights(const Layer& layer, WeightFormat format, const TensorRange* input) {
  if (format == WeightFormat::kFloat16) return {layer.tensor().ConvertedTo(DType::kFloat16)};
  return format == WeightFormat::kInt4 ? ToInt4(layer, input) : ToInt8(layer, input);
}

bool FitsFloat16(const Layer& layer) {
  constexpr double kLargestFloat16 = 65504;
  return LargestMagnitude(layer.tensor()) <= kLargestFloat16;
}

}  // namespace edgeinfer
