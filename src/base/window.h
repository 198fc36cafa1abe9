// The one geometry of sliding windows, shared by shape inference and every convolution and pooling kernel.
#pragma once

#include <cstdint>

#include "base/shape.h"

namespace edgeinfer {

enum class AutoPad { kExplicit, kSameUpper, kSameLower };

// One spatial axis, with its padding resolved for one input size.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;

  // From the first tap to the last.
  int64_t span() const { return (kernel - 1) * dilation + 1; }
  // The input position under `tap` of window `position`; it may lie in the padding.
  int64_t InputPosition(int64_t position, int64_t tap) const { return position * stride - pad_begin + tap * dilation; }
};

// Each list has one entry per spatial axis (`pads`: all the begins, then all the ends), or is empty for its default.
struct Window {
  Shape kernel;
  Shape strides;
  Shape dilations;
  IntList pads;
  AutoPad auto_pad = AutoPad::kExplicit;
  bool ceil_mode = false;
  // Transposed convolution only.
  Shape output_padding;
  Shape output_shape;

  size_t rank() const { return kernel.size(); }

  // This window with `kernel_shape`, and every default filled in. Fails if a list does not fit it.
  Window WithKernel(const Shape& kernel_shape) const;

  // For convolution and pooling. Fails if the padded input is smaller than the window.
  WindowAxis Resolve(size_t axis, int64_t input) const;
  // For transposed convolution, where the windows lie over the output: InputPosition() takes an input position.
  WindowAxis ResolveTransposed(size_t axis, int64_t input) const;
};

}  // namespace edgeinfer
