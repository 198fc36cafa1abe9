#include "kernels/nodes/window_taps.h"

#include <numeric>

#include "base/checked.h"

namespace edgeinfer {

AxisTaps TapsAt(const WindowAxis& axis, int64_t position, bool transposed) {
  AxisTaps taps{.first_input = axis.InputPosition(position, 0), .input_step = axis.dilation};
  if (transposed) {
    // Tap k brings input (position + padding - k * dilation) / stride, if that is whole.
    const int64_t common = std::gcd(axis.stride, axis.dilation);
    taps.step = axis.stride / common;
    taps.input_step = -axis.dilation / common;
    const auto distance = [&] { return position + axis.pad_begin - taps.first * axis.dilation; };
    if (axis.dilation == 1) taps.first = distance() % axis.stride;
    while (taps.first < axis.kernel && distance() % axis.stride != 0) ++taps.first;
    if (taps.first >= axis.kernel) return {};
    taps.first_input = distance() / axis.stride;
  }
  const int64_t pace = std::abs(taps.input_step);
  const int64_t entered = transposed ? axis.input - 1 - taps.first_input : taps.first_input;
  const int64_t skipped = entered < 0 ? CeilDiv(-entered, pace) : 0;
  const int64_t in_window = CeilDiv(axis.kernel - taps.first, taps.step);
  const int64_t on_input = entered < axis.input ? CeilDiv(axis.input - entered, pace) : 0;
  taps.count = std::min(in_window, on_input) - skipped;
  if (taps.count <= 0) return {};
  taps.first = taps.Tap(skipped);
  taps.first_input = taps.Input(skipped);
  return taps;
}

std::vector<OutputRun> SplitIntoRuns(const WindowAxis& axis, bool transposed, int64_t longest) {
  std::vector<OutputRun> runs;
  const int64_t spacing = transposed ? axis.stride : 1;
  for (int64_t phase = 0; phase < std::min(spacing, axis.output); ++phase) {
    for (int64_t position = phase; position < axis.output; position += spacing) {
      const AxisTaps taps = TapsAt(axis, position, transposed);
      if (position == phase || runs.back().count == longest || runs.back().taps.first != taps.first ||
          runs.back().taps.count != taps.count)
        runs.push_back({position, 0, taps});
      ++runs.back().count;
    }
  }
  return runs;
}

}  // namespace edgeinfer
