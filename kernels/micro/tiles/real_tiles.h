#pragma once

#include "kernels/micro/tiles/depthwise.h"
#include "kernels/micro/tiles/gemm.h"
#include "kernels/micro/tiles/pixelwise.h"
#include "kernels/micro/tiles/winograd.h"

namespace edgeinfer::EI_INSTRUCTION_SET {

template <typename Reals>
constexpr Tiles RealTiles() {
  Tiles tiles{};
  SetGemm<RealTile<Reals>>(tiles);
  tiles.depthwise = FindDepthwise<RealTaps<Reals>>;
  tiles.depthwise_lanes = Reals::kLanes;
  tiles.max_pool = MaxPool<Reals>;
  tiles.winograd_2x2 = TransformsOf<Reals, Winograd2<Reals>>();
  // Float16 is too coarse for the larger form.
  if constexpr (sizeof(typename Reals::Element) == sizeof(float))
    tiles.winograd_4x4 = TransformsOf<Reals, Winograd4<Reals>>();
  tiles.combine = Combine<Reals>;
  return tiles;
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
