#include "kernels/nodes/window_taps.h"

#include <cstring>
#include <numeric>

#include "base/checked.h"
#include "kernels/micro/row_copy.h"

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

WindowGatherer::WindowGatherer(const Plane& plane, int64_t groups, int64_t element_size)
    : plane_(plane),
      runs_(SplitIntoRuns(plane.columns, /*transposed=*/false, plane.columns.output)),
      pixel_bytes_(plane.channels * element_size),
      tap_bytes_(pixel_bytes_ / groups) {}

void WindowGatherer::Gather(const std::byte* x, int64_t first, int64_t count, int64_t group, std::byte padding,
                            std::byte* matrix) const {
  const int64_t width = plane_.columns.output;
  const int64_t window_bytes = plane_.taps() * tap_bytes_;
  for (int64_t row = first / width; row * width < first + count; ++row) {
    const Plane::Row place = plane_.RowAt(row);
    const AxisTaps layers = TapsAt(plane_.layers, place.layer);
    const AxisTaps rows = TapsAt(plane_.rows, place.row);
    for (OutputRun run : runs_) {
      const int64_t start = row * width + run.first - first;
      const int64_t skipped = std::max<int64_t>(-start, 0);
      run.count = std::min(run.count, count - start) - skipped;
      run.taps.first_input += skipped * plane_.columns.stride;
      if (run.count <= 0) continue;
      std::byte* y = matrix + (start + skipped) * window_bytes;
      const int64_t taps = layers.count * rows.count * run.taps.count;
      if (taps < plane_.taps())
        std::memset(y, std::to_integer<int>(padding), static_cast<size_t>(run.count * window_bytes));
      if (taps > 0) GatherRun(x + group * tap_bytes_, place.image, layers, rows, run, y);
    }
  }
}

void WindowGatherer::GatherRun(const std::byte* x, int64_t image, const AxisTaps& layers, const AxisTaps& rows,
                               const OutputRun& run, std::byte* y) const {
  const int64_t adjoining = tap_bytes_ == pixel_bytes_ && plane_.columns.dilation == 1 ? run.taps.count : 1;
  const auto stride = static_cast<ptrdiff_t>(run.count > 1 ? plane_.columns.stride * pixel_bytes_ : 0);
  const auto window_bytes = static_cast<ptrdiff_t>(plane_.taps() * tap_bytes_);
  for (int64_t i = 0; i < layers.count; ++i) {
    for (int64_t j = 0; j < rows.count; ++j) {
      const int64_t tap = (layers.Tap(i) * plane_.rows.kernel + rows.Tap(j)) * plane_.columns.kernel;
      const int64_t pixel = plane_.InputPixel(image, layers.Input(i), rows.Input(j));
      for (int64_t k = 0; k < run.taps.count; k += adjoining) {
        CopyRows(x + (pixel + run.taps.Input(k)) * pixel_bytes_, stride, y + (tap + run.taps.Tap(k)) * tap_bytes_,
                 window_bytes, static_cast<size_t>(run.count), static_cast<size_t>(adjoining * tap_bytes_));
      }
    }
  }
}

}  // namespace edgeinfer
