#pragma once

#include <optional>
#include <string>

#include "base/tensor.h"

namespace edgeinfer {

// A float passes when |got - want| <= absolute + relative * |want|; NaN matches NaN. Anything else must be equal,
// unless `covers_integers`.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
  bool covers_integers = false;
};

// Says how `got` fails, if it does.
std::optional<std::string> FindMismatch(const Tensor& got, const Tensor& want, const Tolerance& tolerance);

// The largest finite magnitude; 0 for what has no numbers.
double LargestMagnitude(const Tensor& tensor);

}  // namespace edgeinfer
