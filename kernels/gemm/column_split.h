#pragma once

#include "kernels/chains/stage.h"
#include "kernels/micro/tiles/tiles.h"

namespace edgeinfer {

// Reading an element of a row that needs no preparation, in multiply-adds.
inline constexpr size_t kRowReadWork = 2;

// Whether threads should divide the columns of a product, so that each reads only its share of the weights, or the
// rows. `repeated` is the work per row and unit of depth that each thread does if it takes every row.
inline bool SplitsColumns(const Tiles& tiles, size_t rows, size_t columns, size_t parts, size_t repeated) {
  if (parts == 1) return false;
  size_t widest = 0;
  for (size_t part = 0; part < parts; ++part)
    widest = std::max(widest, Interval{0, columns}.Share(part, parts, tiles.panel).size());
  // Fetching a weight costs as much as using it on this many rows.
  constexpr uint64_t kFetch = 8;
  return (rows + kFetch) * (widest + repeated) < (CeilDiv(rows, parts) + kFetch) * (columns + repeated);
}

}  // namespace edgeinfer
