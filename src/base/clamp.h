#pragma once

#include <algorithm>
#include <limits>

namespace edgeinfer {

// Relu or Clip as a kernel's last step. NaN passes through.
struct Clamp {
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();

  bool operator==(const Clamp&) const = default;
  bool is_identity() const { return *this == Clamp(); }
  float operator()(float x) const { return std::min(std::max(x, min), max); }
  // The one clamp that equals this one followed by `next`.
  Clamp Then(const Clamp& next) const { return {next(std::min(min, max)), next(max)}; }
};

}  // namespace edgeinfer
