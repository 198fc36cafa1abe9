// How a chain runs. It is cut into segments. In a segment of several links, each thread takes a strip of the output's
// rows and pulls bands of a few rows through all the links, which pass them on in small rings. A segment of one link
// runs whole, on all threads. A cost in multiply-adds and missed bytes chooses the cuts and the bands.
#pragma once

#include <span>
#include <vector>

#include "kernels/chains/chain.h"
#include "kernels/platform/cpu.h"

namespace edgeinfer {

struct Band {
  size_t link;
  Interval rows;
};

struct Segment {
  Interval links;
  size_t threads = 1;
  std::vector<std::vector<Band>> strips;  // One per thread, or none to run whole.
  size_t ring_bytes = 0;                  // The stages' own scratch follows the rings.
};

// Of a buffer that is neither an input nor the output.
struct Placement {
  size_t offset = 0;     // In the scratch; for a ring, in each thread's part of it.
  size_t ring_rows = 0;  // 0 for a whole feature map.
};

struct Schedule {
  std::vector<Segment> segments;
  std::vector<Placement> placements;
  size_t thread_bytes = 0;  // The threads' parts come first in the scratch.
  int64_t scratch_bytes = 0;
};

// The rows of a link's first or second input that these output rows need.
Interval InputRows(const StageTraits& traits, const StageShape& shape, bool second, Interval rows);

// `shapes` has an entry per link, and `extents` per buffer.
Schedule ScheduleChain(const Chain& chain, std::span<const StageShape> shapes, std::span<const Extent> extents,
                       size_t threads, CacheSize cache);

}  // namespace edgeinfer
