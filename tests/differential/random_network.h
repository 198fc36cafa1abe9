#pragma once

#include <string>
#include <vector>

#include "base/shape.h"

namespace edgeinfer {

// A valid network with one float input, and how to run and judge it. The same seed gives the same one everywhere.
struct RandomNetwork {
  explicit RandomNetwork(unsigned seed);

  std::string text;
  std::vector<Shape> input_shapes;  // Per run.
  int threads = 1;
  bool low_memory = false;

  // An element may be off by this share of its output's largest value, or of 1 if that is more.
  double noise = 0;
  // And one of the first output by this much, where that is a quantized layer that rounds inexactly.
  double last_step = 0;
};

}  // namespace edgeinfer
