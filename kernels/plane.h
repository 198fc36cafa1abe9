#pragma once

#include "base/window.h"

namespace edgeinfer {

// A window over channels-last data of rank 3 or 4. One spatial axis counts as a feature map of height 1.
struct Plane {
  Plane() = default;
  Plane(const Window& window, const Shape& input, bool transposed = false) : batch(input[0]), channels(input.back()) {
    const auto resolve = [&](size_t axis) {
      return transposed ? window.ResolveTransposed(axis, input[axis + 1]) : window.Resolve(axis, input[axis + 1]);
    };
    if (window.rank() == 2) rows = resolve(0);
    columns = resolve(window.rank() - 1);
  }

  int64_t taps() const { return rows.kernel * columns.kernel; }

  int64_t batch = 0;
  int64_t channels = 0;
  WindowAxis rows;
  WindowAxis columns;
};

}  // namespace edgeinfer
