#include "kernels/arm/floats.h"
#include "kernels/micro/loops/parts.h"
#include "kernels/micro/tiles/real_tiles.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

constexpr Tiles kFloatTiles = RealTiles<Floats>();

}  // namespace

void AddTiles(Loops& loops) {
  loops.float_tiles = &kFloatTiles;
  AddInt8Tiles(loops);
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
