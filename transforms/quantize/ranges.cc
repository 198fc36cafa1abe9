#include "transforms/quantize/ranges.h"

#include <algorithm>
#include <cmath>

namespace edgeinfer {
namespace {

constexpr double kSteps = 255;
constexpr int kCandidateRanges = 48;
constexpr double kNarrowing = 0.95;  // From one candidate to the next.
constexpr float kNarrowestRange = 1e-6F;
// Unseen data has larger extremes than a few dozen samples do, so an error from clipping counts this many times.
constexpr double kWeightOfClipping = 4;

}  // namespace

ActivationScaling LeastErrorScaling(std::span<const double> counts, float least, float most) {
  const double bin_width = (static_cast<double>(most) - least) / static_cast<double>(counts.size());
  const auto error_of = [&](double low, double high) {
    const double rounding = std::pow((high - low) / kSteps, 2) / 12;
    double error = 0;
    for (size_t bin = 0; bin < counts.size(); ++bin) {
      const double value = least + (static_cast<double>(bin) + 0.5) * bin_width;
      const double clipped = value - std::clamp(value, low, high);
      error += counts[bin] * (rounding + kWeightOfClipping * clipped * clipped);
    }
    return error;
  };
  double ends[] = {least, most};
  double best = error_of(least, most);
  for (const int end : {1, 0, 1}) {
    double tried[] = {ends[0], ends[1]};
    tried[end] = end == 0 ? least : most;
    for (int candidate = 0; candidate < kCandidateRanges; ++candidate, tried[end] *= kNarrowing) {
      if (const double error = error_of(tried[0], tried[1]); error < best)
        std::tie(best, ends[end]) = std::pair(error, tried[end]);
    }
  }
  const double scale = std::max<double>(ends[1] - ends[0], kNarrowestRange) / kSteps;
  return {static_cast<float>(scale),
          static_cast<int8_t>(std::clamp<double>(std::round(INT8_MIN - ends[0] / scale), INT8_MIN, INT8_MAX))};
}

}  // namespace edgeinfer
