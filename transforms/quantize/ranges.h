// What calibration learns about a tensor, and the 8-bit scale that suits it.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace edgeinfer {

// real = (code - zero_point) * scale
struct ActivationScaling {
  float scale = 1;
  int8_t zero_point = 0;
};

struct ChannelRange {
  float least = 0;
  float most = 0;
  double mean = 0;
  double mean_square = 0;
};

struct TensorRange {
  double elements = 0;            // In an average sample.
  double values_per_channel = 0;  // In all the samples.
  bool is_finite = true;
  float least = 0;  // The range always holds 0.
  float most = 0;
  std::vector<ChannelRange> channels;  // Those of a layer's input or of a feature map; otherwise one.
  ActivationScaling scaling;
};

using TensorRanges = std::map<std::string, TensorRange>;  // By the value's name.

// `counts` are a histogram from `least` to `most`, without the exact zeros. Clipping a rare extreme makes every other
// value finer, so this tries narrower ranges, and takes the one with the least squared error.
ActivationScaling LeastErrorScaling(std::span<const double> counts, float least, float most);

}  // namespace edgeinfer
