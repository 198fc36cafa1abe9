// How a chain runs. It is cut into segments. A segment of one link runs whole, on all threads. The output of a segment
// of several links is cut into strips. Each thread takes a strip at a time, and pulls bands of a few rows through all
// the links, which pass them on in small rings.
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

struct Strip {
  // What a link sees of its feature maps: only the strip's columns.
  struct View {
    StageShape shape;
    size_t first_input_column;
    size_t first_output_column;
  };

  std::vector<View> views;             // Per link of the segment.
  std::vector<Interval> ring_columns;  // Per buffer of the chain.
  Interval channels;                   // Empty for all of them.
  std::vector<Band> bands;
};

struct Segment {
  Interval links;
  size_t threads = 1;
  std::vector<Strip> strips;  // One link has one, which all the threads share.
  size_t phases = 1;
  size_t ring_bytes = 0;  // The stages' own scratch follows the rings.
};

// Of a buffer that is neither an input nor the output.
struct Placement {
  size_t offset = 0;     // In the scratch; for a ring, in each thread's part of it.
  size_t ring_rows = 0;  // 0 for a whole feature map.
};

// The scratch holds the threads' parts, then what a stage shares between threads, then the whole feature maps.
struct Schedule {
  std::vector<Segment> segments;
  std::vector<Placement> placements;
  size_t thread_bytes = 0;
  size_t shared_offset = 0;
  int64_t scratch_bytes = 0;
};

// `shapes` has an entry per link, and `extents` per buffer.
Schedule ScheduleChain(const Chain& chain, std::span<const StageShape> shapes, std::span<const Extent> extents,
                       size_t threads, CacheSize cache);

}  // namespace edgeinfer
