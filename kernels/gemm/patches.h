#pragma once

#include "kernels/chains/stage.h"

namespace edgeinfer {

// Some taps and channels of a window. The taps are numbered row by row.
struct Patch {
  Interval taps;
  Interval channels;
  std::byte padding;  // Every byte of an element that lies outside the input.
};

// False only if, for all these output pixels, all these taps lie in the padding.
bool MayReachInput(const StageShape& shape, Interval pixels, Interval taps);

// Writes the patch of each of these output pixels as one row of a matrix.
void GatherPatches(const StageJob& job, Interval pixels, const Patch& patch, std::byte* matrix);

}  // namespace edgeinfer
