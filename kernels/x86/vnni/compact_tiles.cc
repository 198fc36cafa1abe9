// Products of int8 rows with codes, for processors with AVX-512 VNNI.
#ifdef __AVX512F__

#include "kernels/micro/compact/integer_product.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

struct Dots {
  using V = VectorsOf<64>;
  using Row = const int8_t*;
  static constexpr bool kUnsignedBytes = true;
  static constexpr size_t kRows = 4;
  static constexpr size_t kExactRows = 8;
  static constexpr size_t kWidth = 2;

  static EI_INLINE Row LoadRow(const int8_t* x) { return x; }

  // With the intrinsic, GCC 12 keeps the broadcast values, and with "m" operands their addresses, until it runs out of
  // registers. Nothing here writes the row, so it need not know that this reads it.
  template <size_t kBits>
  static EI_INLINE V::Ints Add(V::Ints sums, const V::Bytes (&codes)[4], Row row) {
    const V::Bytes w0 = codes[0];
    const V::Bytes w1 = codes[1];
    const V::Bytes w2 = codes[2];
    const V::Bytes w3 = codes[3];
    asm("vpdpbusd (%5)%{1to16%}, %1, %0\n vpdpbusd 4(%5)%{1to16%}, %2, %0\n"
        "vpdpbusd 8(%5)%{1to16%}, %3, %0\n vpdpbusd 12(%5)%{1to16%}, %4, %0"
        : "+v"(sums)
        : "v"(w0), "v"(w1), "v"(w2), "v"(w3), "r"(row));
    return sums;
  }
};

}  // namespace

const IntegerProducts* DotProducts() { return &CodeProducts<Dots>::kTable; }

}  // namespace edgeinfer::EI_INSTRUCTION_SET

#endif
