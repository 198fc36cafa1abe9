#include "kernels/backward/tap_runs.h"

#include <algorithm>

#include "base/checked.h"

namespace edgeinfer {

AxisRuns::AxisRuns(const WindowAxis& axis, bool over_wide)
    : run_of(ToSize(over_wide ? axis.input : axis.output)),
      step(over_wide ? ToSize(axis.stride) : 1),
      source_step(over_wide ? 1 : ToSize(axis.stride)) {
  std::vector<AxisTap> taps;
  for (size_t phase = 0; phase < std::min(step, run_of.size()); ++phase) {
    for (size_t position = phase; position < run_of.size(); position += step) {
      taps.clear();
      for (int64_t k = 0; k < axis.kernel; ++k) {
        const int64_t distance = static_cast<int64_t>(position) - axis.InputPosition(0, k);
        const int64_t source = !over_wide                    ? axis.InputPosition(static_cast<int64_t>(position), k)
                               : distance % axis.stride == 0 ? distance / axis.stride
                                                             : -1;
        if (source >= 0 && source < (over_wide ? axis.output : axis.input)) taps.push_back({ToSize(k), ToSize(source)});
      }
      if (position == phase || !std::ranges::equal(taps, runs.back().taps, {}, &AxisTap::index, &AxisTap::index))
        runs.push_back({position, 0, taps});
      ++runs.back().count;
      run_of[position] = runs.size() - 1;
    }
  }
}

Plane PlaneOf(const ConvTask& task, Inputs in, Outputs out) {
  const Shape& wide = (task.result == ConvTask::kWide ? out[0] : in[0]).shape();
  const Shape& narrow =
      (task.result == ConvTask::kNarrow ? out[0] : in[task.result == ConvTask::kWide ? 0 : 1]).shape();
  if (!task.transposed) return {task.window, wide};
  Plane plane(task.window, narrow, /*transposed=*/true);
  plane.channels = wide.back();
  for (WindowAxis* axis : {&plane.rows, &plane.columns}) std::swap(axis->input, axis->output);
  return plane;
}

}  // namespace edgeinfer
