// Cuts an axis of a sliding window into runs of positions that have the same taps, so that loops need no bounds checks.
#pragma once

#include <cstddef>
#include <vector>

#include "base/window.h"
#include "kernels/backward/kernels.h"
#include "kernels/plane.h"

namespace edgeinfer {

struct AxisTap {
  size_t index;   // In the kernel.
  size_t source;  // The position that it reads for the first of the run.
};

struct TapRun {
  size_t first;
  size_t count;
  std::vector<AxisTap> taps;  // In the kernel's order, without those on padding.
};

struct AxisRuns {
  AxisRuns() = default;
  // Over the narrow positions, which read wide ones; or the other way round.
  AxisRuns(const WindowAxis& axis, bool over_wide);

  std::vector<TapRun> runs;
  std::vector<size_t> run_of;  // Per position.
  // From one position of a run to the next, and from what one reads to what the next reads.
  size_t step = 1;
  size_t source_step = 1;

  const TapRun& at(size_t position) const { return runs[run_of[position]]; }
  size_t Source(size_t position, const AxisTap& tap) const {
    return tap.source + (position - at(position).first) / step * source_step;
  }
};

// The window from the wide map to the narrow one. Its `channels` are the wide map's.
Plane PlaneOf(const ConvTask& task, Inputs in, Outputs out);

}  // namespace edgeinfer
