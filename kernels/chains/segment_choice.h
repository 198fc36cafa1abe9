#pragma once

#include "kernels/chains/chain_geometry.h"
#include "kernels/platform/cpu.h"

namespace edgeinfer {

// Into how many strips a segment's output is cut along each axis.
struct Cuts {
  size_t rows = 1;
  size_t columns = 1;
  size_t channels = 1;

  size_t strips() const { return rows * columns * channels; }
};

struct SegmentChoice {
  Interval links;
  size_t threads = 1;
  // These are for a segment of several links.
  Cuts cuts;
  size_t band_pixels = 0;
};

// The cheapest way to cut a chain into segments, in the order in which they run.
std::vector<SegmentChoice> ChooseSegments(const ChainGeometry& geometry, size_t threads, CacheSize cache);

}  // namespace edgeinfer
