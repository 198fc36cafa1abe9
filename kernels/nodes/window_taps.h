// Which taps of a window lie on the input, for direct and transposed windows.
#pragma once

#include <cstddef>
#include <vector>

#include "kernels/plane.h"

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

// Copies the windows of output pixels into the rows of a matrix, as [tap][channel of a group].
class WindowGatherer {
 public:
  WindowGatherer() = default;
  WindowGatherer(const Plane& plane, int64_t groups, int64_t element_size);

  // For `count` pixels from `first` on. Every byte of the padding is `padding`.
  void Gather(const std::byte* x, int64_t first, int64_t count, int64_t group, std::byte padding,
              std::byte* matrix) const;

 private:
  void GatherRun(const std::byte* x, int64_t image, const AxisTaps& layers, const AxisTaps& rows, const OutputRun& run,
                 std::byte* y) const;

  Plane plane_;
  std::vector<OutputRun> runs_;
  int64_t pixel_bytes_ = 0;
  int64_t tap_bytes_ = 0;
};

}  // namespace edgeinfer
