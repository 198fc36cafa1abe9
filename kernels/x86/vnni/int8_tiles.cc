// Int8 micro-kernels for processors with VNNI, in vectors of 256 or 512 bits.
#include "kernels/x86/int8_tile.h"

// GCC 12 copies the sums before each of these intrinsics, so they are assembly. AVX-VNNI has an encoding of its own.
#ifdef __AVX512F__
#define EI_VNNI(instruction) instruction " %2, %1, %0"
#else
#define EI_VNNI(instruction) "%{vex%} " instruction " %2, %1, %0"
#endif

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

// The instruction takes the row unsigned. Flipping the top bit of an int8 gives the uint8 that is 128 more.
constexpr int32_t kRowOffset = 128;

struct VnniDots {
  using Vector = Sums::Vector;
  static constexpr size_t kRows = 6;

  struct Row {
    EI_INLINE explicit Row(Vector bytes) : flipped(bytes ^ EI_WIDEST(set1_epi8)(-kRowOffset)) {}
    Vector flipped;
  };

  static EI_INLINE Vector Add(Vector sums, const Row& row, Vector weights) {
    asm(EI_VNNI("vpdpbusd") : "+v"(sums) : "v"(row.flipped), "v"(weights));
    return sums;
  }
  static EI_INLINE Vector AddPairs(Vector sums, Vector a, Vector b) {
    asm(EI_VNNI("vpdpwssd") : "+v"(sums) : "v"(a), "v"(b));
    return sums;
  }
};

constexpr Tiles kVnniTiles = [] {
  Tiles tiles = Int8Tiles<VnniDots>();
  tiles.gemm_input_offset = kRowOffset;
  return tiles;
}();

}  // namespace

const Tiles* DotTiles() { return &kVnniTiles; }

}  // namespace edgeinfer::EI_INSTRUCTION_SET
