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

}  // namespace edgeinfer
