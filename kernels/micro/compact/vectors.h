// Vectors of the compiler, for loops that are the same on every instruction set.
#pragma once

#include "kernels/micro/compact/compact.h"
#include "kernels/micro/tiles/finish.h"

namespace edgeinfer::EI_INSTRUCTION_SET {

// GCC cannot take the size of a vector from a template's parameter.
template <size_t kBytes>
struct VectorTypes;

#define EI_VECTOR_TYPES(bytes)                                  \
  template <>                                                   \
  struct VectorTypes<bytes> {                                   \
    using Floats = float __attribute__((vector_size(bytes)));   \
    using Ints = int32_t __attribute__((vector_size(bytes)));   \
    using Words = uint32_t __attribute__((vector_size(bytes))); \
    using Bytes = uint8_t __attribute__((vector_size(bytes)));  \
  }
EI_VECTOR_TYPES(16);
EI_VECTOR_TYPES(32);
EI_VECTOR_TYPES(64);

template <size_t kBytes>
struct VectorsOf : VectorTypes<kBytes> {
  static constexpr size_t kLanes = kBytes / 4;
  using typename VectorTypes<kBytes>::Floats;
  using typename VectorTypes<kBytes>::Ints;

  // From and to any address of a float.
  template <typename Vector>
  static EI_INLINE Vector Load(const void* from) {
    Vector vector;
    __builtin_memcpy(&vector, __builtin_assume_aligned(from, 4), sizeof vector);
    return vector;
  }
  static EI_INLINE void Store(float* to, Floats vector) { __builtin_memcpy(to, &vector, sizeof vector); }
  static EI_INLINE Floats ToFloats(Ints vector) { return __builtin_convertvector(vector, Floats); }

  // Bytes become lanes without a change of order.
  static EI_INLINE Ints Widen(const int8_t* from) {
    int32_t lanes[kLanes];
    EI_KEEP_LOOP
    for (size_t lane = 0; lane < kLanes; ++lane) lanes[lane] = from[lane];  // NOLINT(bugprone-signed-char-misuse)
    return Load<Ints>(lanes);
  }

  // Where the column's first scale lies, or its first float weight, if that has 4 bytes.
  static EI_INLINE const uint8_t* Strip(const CompactPanels& w, size_t column, size_t element_size = 4) {
    return w.data + column / kPanelColumns * w.panel_bytes + column % kPanelColumns * element_size;
  }

  static EI_INLINE bool HasZeros(const CompactPanels& w) {
    return w.integer_zeros != nullptr || w.real_zeros != nullptr;
  }
  static EI_INLINE Floats Zeros(const CompactPanels& w, size_t column, size_t block) {
    const size_t at = (column / kPanelColumns * w.blocks + block) * kPanelColumns + column % kPanelColumns;
    return w.real_zeros != nullptr ? Load<Floats>(w.real_zeros + at) : ToFloats(Widen(w.integer_zeros + at));
  }

  // Adds the bias, and writes the columns that exist.
  static EI_INLINE void Finish(const CompactJob& job, size_t row, size_t column, Floats sums) {
    const size_t columns = job.weights.columns;
    if (column >= columns) return;
    if (job.bias != nullptr) sums += Load<Floats>(job.bias + column);
    float* y = job.y + row * columns + column;
    column + kLanes <= columns ? Store(y, sums) : StoreFirst(y, sums, columns - column);
  }

  __attribute__((noinline)) static void StoreFirst(float* y, Floats vector, size_t count) {
    __builtin_memcpy(y, &vector, count * sizeof(float));
  }
};

#ifdef __AVX512F__
using NativeVectors = VectorsOf<64>;
#elif defined(__AVX2__)
using NativeVectors = VectorsOf<32>;
#else
using NativeVectors = VectorsOf<16>;
#endif

// An in-order core, such as the Cortex-A53, stalls on each miss. Weights are asked for this many bytes early.
inline constexpr size_t kPrefetchDistance = 1024;

EI_INLINE void PrefetchAhead(const void* now) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie past the end of the array.
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(now) + kPrefetchDistance));
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
