// Writes a network as text (see support/graph_text.h), one valid layer at a time, with random parameters.
#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "base/window.h"
#include "support/dice.h"

namespace edgeinfer {

// A float value of shape [batch, channels, sizes...].
struct FeatureMap {
  std::string name;
  int64_t channels = 0;
  std::vector<Shape> sizes;  // Per run.
  double step = 0;           // The scale that it was dequantized with, if it was.

  size_t spatial_rank() const { return sizes[0].size(); }
  int64_t SmallestSize(size_t axis) const;
};

struct ConvChoice {
  Window window;
  int64_t channels = 0;  // 0 for a random number.
  int64_t group = 1;
  bool transposed = false;
};

// Weights are scaled so that every layer's values stay near 1. In a quantized network every scale is a power of two,
// which makes the float reference exact; otherwise one rounding that falls the other way would grow with each layer.
class NetworkBuilder {
 public:
  // `layer_work` bounds a layer's multiply-adds over all the runs, which have these batch sizes.
  NetworkBuilder(Dice& dice, bool quantized, int64_t layer_work, std::vector<int64_t> batches)
      : dice_(dice), quantized_(quantized), layer_work_(layer_work), batches_(std::move(batches)) {}

  Dice& dice() { return dice_; }
  bool quantized() const { return quantized_; }
  const std::string& text() const { return text_; }
  bool may_use_winograd() const { return may_use_winograd_; }
  // For the last layer only.
  void UseInexactScales() { scale_factor_ = 1 + static_cast<double>(dice_.Between(1, 99)) / 100; }

  // Adds a statement, and returns `like` under the result's name.
  template <typename... Args>
  FeatureMap Add(FeatureMap like, fmt::format_string<Args...> expression, Args&&... args) {
    like.name = NewName();
    like.step = 0;
    text_ += fmt::format("{} = {};\n", like.name, fmt::vformat(expression, fmt::make_format_args(args...)));
    return like;
  }
  std::vector<FeatureMap> Split(const FeatureMap& x, int64_t first_channels);

  // In a quantized network, a QuantizeLinear and DequantizeLinear pair with `step`, or a random one. Otherwise `x`.
  FeatureMap Requantize(const FeatureMap& x, double step = 0);

  // Of any value so far; in a quantized network, of one that has passed through 8 bits.
  std::string RandomValueName();
  int64_t RandomChannels();
  // Whether a few element-wise passes over such a value fit the bound on work.
  bool Affords(const FeatureMap& x) const;
  // A constant that broadcasts along the channels of `x`.
  static std::string PerChannel(const FeatureMap& x);

  // Any stride, dilation and padding that `x` is large enough for.
  Window RandomWindow(const FeatureMap& x, int64_t kernel, bool may_dilate);
  // One that keeps the size.
  Window SameSizeWindow(const FeatureMap& x, int64_t kernel);

  // These leave requantizing to the caller, who may put an activation first.
  FeatureMap Conv(const FeatureMap& x, ConvChoice choice);
  FeatureMap Pool(const FeatureMap& x, const char* type, const Window& window, bool count_padding = false);
  FeatureMap GlobalAverage(const FeatureMap& x);
  // `x` is a matrix.
  FeatureMap Dense(const FeatureMap& x);

 private:
  std::string NewName() { return fmt::format("v{}", ++names_); }
  int64_t Pixels(const FeatureMap& x) const;
  std::string Weights(const Shape& shape, size_t output_axis, int64_t terms);
  std::string Bias(int64_t channels) const;

  Dice& dice_;
  bool quantized_;
  int64_t layer_work_;
  std::vector<int64_t> batches_;
  const char* byte_type_ = dice_.From({"int8", "uint8"});
  double scale_factor_ = 1;
  bool may_use_winograd_ = false;
  std::string text_;
  int names_ = 0;
  std::vector<std::string> requantized_;
};

}  // namespace edgeinfer
