#pragma once

#include "base/window.h"

namespace edgeinfer {

// A window over channels-last data of rank 3 to 5. A spatial axis that it lacks, from the front, has size 1.
struct Plane {
  Plane() = default;
  Plane(const Window& window, const Shape& input, bool transposed = false) : batch(input[0]), channels(input.back()) {
    const auto resolve = [&](size_t axis) {
      return transposed ? window.ResolveTransposed(axis, input[axis + 1]) : window.Resolve(axis, input[axis + 1]);
    };
    if (window.rank() == 3) layers = resolve(0);
    if (window.rank() >= 2) rows = resolve(window.rank() - 2);
    columns = resolve(window.rank() - 1);
  }

  int64_t taps() const { return layers.kernel * rows.kernel * columns.kernel; }

  // Output rows are numbered through all the layers of the batch, and so are input pixels.
  struct Row {
    int64_t image;
    int64_t layer;
    int64_t row;
  };
  int64_t output_rows() const { return batch * layers.output * rows.output; }
  Row RowAt(int64_t number) const {
    const int64_t layer = number / rows.output;
    return {layer / layers.output, layer % layers.output, number % rows.output};
  }
  // The first of an input row.
  int64_t InputPixel(int64_t image, int64_t layer, int64_t row) const {
    return ((image * layers.input + layer) * rows.input + row) * columns.input;
  }

  int64_t batch = 0;
  int64_t channels = 0;
  WindowAxis layers;
  WindowAxis rows;
  WindowAxis columns;
};

}  // namespace edgeinfer
