#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace edgeinfer {

// How one axis is resized: output position p is the sum over k < taps of
// weights[p * taps + k] * input[positions[p * taps + k]].
struct AxisResampling {
  size_t taps = 1;
  std::vector<int64_t> positions;
  std::vector<double> weights;
  std::vector<bool> outside;  // Per output position: it takes the extrapolation value. Empty if none can.
  bool identity = true;
};

// How RoiAlign samples one axis of a region.
struct RegionBins {
  double start;
  double bin_size;
  int64_t samples;  // Per bin.

  double Place(int64_t bin, int64_t sample) const {
    return start +
           bin_size * (static_cast<double>(bin) + (static_cast<double>(sample) + 0.5) / static_cast<double>(samples));
  }
};

}  // namespace edgeinfer
