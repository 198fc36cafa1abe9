#include "kernels/platform/loop_choice.h"

#include <cpuinfo.h>

#include <atomic>
#include <span>

#include "kernels/micro/tiles/tiles.h"
#include "kernels/platform/cpu.h"

namespace edgeinfer {

#ifdef __x86_64__
namespace sse2 {
Loops MakeLoops();
}
namespace avx2 {
Loops MakeLoops();
}
namespace avx512 {
Loops MakeLoops();
}
namespace avx_vnni {
const Tiles* DotTiles();
}
namespace avx512_vnni {
const Tiles* DotTiles();
const IntegerProducts* DotProducts();
}  // namespace avx512_vnni
#else
namespace neon {
Loops MakeLoops();
void UseInOrderLoops(Tiles& tiles);
}  // namespace neon
namespace neon_v82 {
void UseDotProduct(Tiles& tiles);
const Tiles* HalfTiles();
const IntegerProducts* DotProducts();
}  // namespace neon_v82
#endif

namespace {

std::atomic<const Loops*> override_for_tests = nullptr;

std::vector<Loops> FindUsableLoops() {
#ifdef __x86_64__
  std::vector<Loops> sets = {sse2::MakeLoops()};
  if (!CpuIsKnown() || !cpuinfo_has_x86_avx2() || !cpuinfo_has_x86_fma3() || !cpuinfo_has_x86_f16c()) return sets;
  sets.push_back(avx2::MakeLoops());
  if (cpuinfo_has_x86_avxvnni()) {
    Loops& newer = sets.emplace_back(avx2::MakeLoops());
    newer.instruction_set = "avx2-vnni";
    newer.int8_tiles = avx_vnni::DotTiles();
  }
  if (!cpuinfo_has_x86_avx512bw() || !cpuinfo_has_x86_avx512dq() || !cpuinfo_has_x86_avx512vl()) return sets;
  const Tiles* narrower_tiles = sets.back().int8_tiles;
  sets.push_back(avx512::MakeLoops());
  sets.back().int8_tiles = cpuinfo_has_x86_avx512vnni() ? avx512_vnni::DotTiles() : narrower_tiles;
  if (cpuinfo_has_x86_avx512vnni()) sets.back().integer_products = avx512_vnni::DotProducts();
  return sets;
#else
  std::vector<Loops> sets = {neon::MakeLoops()};
  if (HasInOrderLoads()) {
    static Tiles in_order_tiles = *sets[0].float_tiles;
    neon::UseInOrderLoops(in_order_tiles);
    sets[0].instruction_set = "neon-in-order";
    sets[0].float_tiles = &in_order_tiles;
  }
  if (!HasDotProduct() || !cpuinfo_has_arm_neon_fp16_arith()) return sets;
  static Tiles dot_tiles = *sets[0].int8_tiles;
  neon_v82::UseDotProduct(dot_tiles);
  Loops newer = sets[0];
  newer.instruction_set = "neon-v8.2";
  newer.int8_tiles = &dot_tiles;
  newer.half_tiles = neon_v82::HalfTiles();
  newer.integer_products = neon_v82::DotProducts();
  sets.push_back(newer);
  return sets;
#endif
}

}  // namespace

const std::vector<Loops>& UsableLoops() {
  static const std::vector<Loops> sets = FindUsableLoops();
  return sets;
}

UnaryFunction FindUnaryLoop(std::string_view name) {
  const Loops& loops = BestLoops();
  for (const UnaryLoop& loop : std::span(loops.unary, loops.unary_count)) {
    if (loop.name == name) return loop.run;
  }
  return nullptr;
}

void OverrideLoops(const Loops* loops) { override_for_tests = loops; }

const Loops& BestLoops() {
  const Loops* chosen = override_for_tests;
  return chosen != nullptr ? *chosen : UsableLoops().back();
}

}  // namespace edgeinfer
