#pragma once

#include "kernels/micro/loops/parts.h"

namespace edgeinfer::EI_INSTRUCTION_SET {

// y[i] = function(x[i]), where y may be x.
template <typename Function>
__attribute__((flatten)) static void Map(const float* x, float* y, size_t count, Function function) {
  size_t done = 0;
#ifdef __aarch64__
  // A function is mostly one long chain of operations, each of which waits for the last. Four at once fill the gaps.
  const size_t quarter = count / 16 * 4;
  EI_VECTORIZE
  for (size_t i = 0; i < quarter; ++i) {
    const float in[4] = {x[i], x[quarter + i], x[2 * quarter + i], x[3 * quarter + i]};
    const float out[4] = {function(in[0]), function(in[1]), function(in[2]), function(in[3])};
    y[i] = out[0];
    y[quarter + i] = out[1];
    y[2 * quarter + i] = out[2];
    y[3 * quarter + i] = out[3];
  }
  done = 4 * quarter;
#endif
  EI_VECTORIZE
  for (size_t i = done; i < count; ++i) y[i] = function(x[i]);
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
