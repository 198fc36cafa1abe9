// Which taps of a window lie on the input, for direct and transposed windows.
#pragma once

#include <vector>

#include "base/window.h"

namespace edgeinfer {

// Those of the output at one position of an axis.
struct AxisTaps {
  int64_t count = 0;
  int64_t first = 0;  // Within the window.
  int64_t step = 1;
  int64_t first_input = 0;
  int64_t input_step = 1;

  int64_t Tap(int64_t i) const { return first + i * step; }
  int64_t Input(int64_t i) const { return first_input + i * input_step; }
};

AxisTaps TapsAt(const WindowAxis& axis, int64_t position, bool transposed = false);

// Evenly spaced outputs of one row, whose windows have the same taps on the input.
struct OutputRun {
  int64_t first;
  int64_t count;
  AxisTaps taps;  // Of the first.
};

// Covers the axis with runs of at most `longest` outputs. They are neighbours, and their inputs are a stride apart; for
// a transposed window it is the other way round.
std::vector<OutputRun> SplitIntoRuns(const WindowAxis& axis, bool transposed, int64_t longest);

}  // namespace edgeinfer
