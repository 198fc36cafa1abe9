// Edits a decoder's graph so that each run writes only its new keys and values, into a cache of fixed capacity.
#pragma once

#include <optional>
#include <vector>

#include "generate/interface.h"

namespace edgeinfer {

// Afterwards each cache is float32 [1, heads, capacity, size], and its output can lie on its input.
struct InPlaceCache {
  // Inputs that are added if the graph joined its past and its new tokens with Concat. Otherwise its attention takes
  // the length from the mask, which is then as long as the capacity, with zeros at its end.
  struct Added {
    size_t start;   // int64 [1]: the tokens in the cache before the run.
    size_t length;  // Likewise, after it.
    // They have no data. The graph measures them where it measured its past and its present, to build its mask.
    std::vector<size_t> pasts;
    std::vector<size_t> presents;
  };

  std::optional<Added> added;
};

// Changes nothing, and gives nothing, if anything but attention reads a cache. Attention must have been fused.
std::optional<InPlaceCache> PutCacheInPlace(Graph& graph, const DecoderInterface& interface);

}  // namespace edgeinfer
