// The int8 micro-kernels around the instructions that multiply, which differ between processors. Every sum is exact.
#pragma once

#include <immintrin.h>

#include "kernels/micro/compact/vectors.h"
#include "kernels/micro/tiles/depthwise.h"
#include "kernels/micro/tiles/gemm.h"
#include "kernels/micro/tiles/pixelwise.h"

// Names an intrinsic for this build's widest vectors.
#ifdef __AVX512F__
#define EI_WIDEST(name) _mm512_##name
#elif defined(__AVX2__)
#define EI_WIDEST(name) _mm256_##name
#else
#define EI_WIDEST(name) _mm_##name
#endif

// GCC 12 warns of the undefined operand inside the unmasked AVX-512 intrinsics.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif

namespace edgeinfer::EI_INSTRUCTION_SET {

// The elements that a register holds, each in a lane of 32 bits.
struct Sums {
  using Element = int32_t;
  using Floats = NativeVectors::Floats;
  using Vector = decltype(EI_WIDEST(set1_epi32)(0));
  static constexpr size_t kLanes = NativeVectors::kLanes;

  template <typename Loaded = Vector>
  static EI_INLINE Loaded Load(const void* x) {
    Loaded v;
    __builtin_memcpy(&v, x, sizeof v);
    return v;
  }
  static EI_INLINE void Store(int32_t* y, Vector v) { __builtin_memcpy(y, &v, sizeof v); }
  static EI_INLINE void StorePart(int32_t* y, Vector v, size_t lanes) { StoreBytes(y, v, lanes * sizeof(int32_t)); }

#ifdef __AVX512F__
  static EI_INLINE Vector Widen(const int8_t* x) { return _mm512_cvtepi8_epi32(Load<__m128i>(x)); }
  static EI_INLINE Vector WithZeroAbove(const int16_t* x) { return _mm512_cvtepu16_epi32(Load<__m256i>(x)); }
  // Packing works within each 16 bytes, which leaves the lanes in this order.
  static EI_INLINE Vector InOrder(Vector packed) {
    return _mm512_permutexvar_epi32(_mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), packed);
  }
  // Fewer than a vector has.
  static EI_INLINE void StoreBytes(void* y, Vector v, size_t count) {
    _mm512_mask_storeu_epi8(y, (uint64_t{1} << count) - 1, v);
  }
#else
#ifdef __AVX2__
  static EI_INLINE Vector Widen(const int8_t* x) { return _mm256_cvtepi8_epi32(_mm_loadu_si64(x)); }
  static EI_INLINE Vector WithZeroAbove(const int16_t* x) { return _mm256_cvtepu16_epi32(Load<__m128i>(x)); }
  static EI_INLINE Vector InOrder(Vector packed) {
    return _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  }
#else
  static EI_INLINE Vector Widen(const int8_t* x) {
    const Vector bytes = _mm_cvtsi32_si128(Load<int32_t>(x));
    const Vector doubled = _mm_unpacklo_epi8(bytes, bytes);
    return _mm_srai_epi32(_mm_unpacklo_epi16(doubled, doubled), 24);
  }
  static EI_INLINE Vector WithZeroAbove(const int16_t* x) { return _mm_unpacklo_epi16(_mm_loadu_si64(x), Vector{}); }
  static EI_INLINE Vector InOrder(Vector packed) { return packed; }
#endif
  __attribute__((noinline)) static void StoreBytes(void* y, Vector v, size_t count) { __builtin_memcpy(y, &v, count); }
#endif

  // Writes the first `count` channels of one pixel as int8. Only the last vector may be incomplete.
  template <size_t kWidth>
  static EI_INLINE void Requantize(const Vector (&sums)[kWidth], const float* scales, Vector zero_points, int8_t* y,
                                   size_t count) {
    // The conversion gives the lowest integer for any value that does not fit, which is right only below zero.
    constexpr float kSaturated = 512;
    Vector rounded[kWidth];
    EI_UNROLL
    for (size_t v = 0; v < kWidth; ++v) {
      const Floats steps = EI_WIDEST(cvtepi32_ps)(sums[v]) * Load<Floats>(scales + v * kLanes);
      rounded[v] = EI_WIDEST(cvtps_epi32)(EI_WIDEST(min_ps)(steps, EI_WIDEST(set1_ps)(kSaturated)));
    }
    const auto pair = [&](size_t v) __attribute__((always_inline)) {
      return EI_WIDEST(adds_epi16)(EI_WIDEST(packs_epi32)(rounded[v], rounded[Fewer(v + 1, kWidth - 1)]), zero_points);
    };
    const Vector bytes = InOrder(EI_WIDEST(packs_epi16)(pair(0), pair(kWidth > 2 ? 2 : 0)));
    if (__builtin_expect(count != kWidth * kLanes, 0)) return StoreBytes(y, bytes, count);
    __builtin_memcpy(y, &bytes, kWidth * kLanes);
  }
};

// The intrinsics see one register as several types. Without this fence around a loop, GCC carries a copy of the sums
// through it for each type, and runs out of registers.
template <size_t kRows, size_t kWidth>
EI_INLINE void Pin(Sums::Vector (&sums)[kRows][kWidth]) {
  EI_UNROLL
  for (size_t i = 0; i < kRows * kWidth; ++i) {
    Sums::Vector sum = sums[i / kWidth][i % kWidth];
    asm("" : "+v"(sum));
    sums[i / kWidth][i % kWidth] = sum;
  }
}

// Each lane of a vector of weights holds four steps in depth of one column, and meets the same four bytes of a row.
// Dots::Row(bytes) prepares those, and Dots::Add(sums, row, weights) adds the four products of each lane.
template <typename Dots>
struct Int8Tile {
  using Element = int8_t;
  using Vector = Sums::Vector;
  static constexpr size_t kLanes = Sums::kLanes;
  static constexpr size_t kVectors = sizeof(Vector) == 64 ? 4 : 2;
  static constexpr size_t Rows(size_t /*vectors*/) { return Dots::kRows; }

  static size_t WeightPosition(size_t round, size_t byte) { return byte / 4 * 16 + 4 * round + byte % 4; }

  template <size_t kRows, size_t kWidth>
  static EI_INLINE void Accumulate(Vector (&sums)[kRows][kWidth], const int8_t* a, size_t a_stride, const int8_t* b,
                                   size_t depth) {
    if (depth == 0) __builtin_unreachable();
    EI_KEEP_LOOP
    for (size_t k = 0; k < depth; k += 4, b += kWidth * sizeof(Vector)) {
      Vector weights[kWidth];
      EI_UNROLL
      for (size_t v = 0; v < kWidth; ++v) weights[v] = Sums::Load(b + v * sizeof(Vector));
      EI_UNROLL
      for (size_t r = 0; r < kRows; ++r) {
        const typename Dots::Row row(EI_WIDEST(set1_epi32)(Sums::Load<int32_t>(a + r * a_stride + k)));
        EI_UNROLL
        for (size_t v = 0; v < kWidth; ++v) sums[r][v] = Dots::Add(sums[r][v], row, weights[v]);
      }
    }
  }

  template <size_t kRows, size_t kWidth>
  __attribute__((noinline)) static void Run(const GemmJob& job, size_t row, size_t column, size_t count) {
    const size_t columns = Fewer(job.columns - column, kWidth * kLanes);
    const size_t a_stride = job.a_stride;
    const size_t y_stride = job.y_stride;
    const auto* a = static_cast<const int8_t*>(job.a) + row * a_stride;
    const auto* b = static_cast<const int8_t*>(job.b) + column * job.panel_depth;
    const auto* bias = static_cast<const int32_t*>(job.bias) + column;
    for (; count > 0; --count, row += kRows, a += kRows * a_stride) {
      Vector sums[kRows][kWidth];
      EI_UNROLL
      for (size_t i = 0; i < kRows * kWidth; ++i) sums[i / kWidth][i % kWidth] = Sums::Load(bias + i % kWidth * kLanes);
      Pin(sums);
      Accumulate(sums, a, a_stride, b, job.depth);
      Pin(sums);
      const float* scales = job.finish.scales;
      if (scales == nullptr) {
        WriteTile<Sums>(static_cast<int32_t*>(job.y) + row * y_stride + column, y_stride,
                        columns - (kWidth - 1) * kLanes, sums);
        continue;
      }
      const Vector zero_points = EI_WIDEST(set1_epi16)(static_cast<int16_t>(job.finish.zero_point));
      auto* y = static_cast<int8_t*>(job.y) + row * y_stride + column;
      EI_UNROLL
      for (size_t r = 0; r < kRows; ++r)
        Sums::Requantize(sums[r], scales + column, zero_points, y + r * y_stride, columns);
    }
  }
};

// An input, less its zero point, fits 16 bits. So does a weight, and zeros above it cancel the input's upper half.
template <typename Dots>
class Int8Taps {
 public:
  using Element = int8_t;
  using Weight = int16_t;
  using Factor = Sums::Vector;
  using Sum = Sums::Vector;
  static constexpr size_t kLanes = Sums::kLanes;
  static constexpr size_t kOutputs = 7;

  EI_INLINE explicit Int8Taps(const DepthwiseJob& job)
      : input_zero_points_(EI_WIDEST(set1_epi32)(job.input_zero_point)),
        zero_points_(EI_WIDEST(set1_epi16)(static_cast<int16_t>(job.finish.zero_point))),
        bias_(static_cast<const int32_t*>(job.bias)),
        scales_(job.finish.scales) {}

  EI_INLINE Sum Start(size_t channel) const { return Sums::Load(bias_ + channel); }
  EI_INLINE Factor LoadInput(const int8_t* x) const { return EI_WIDEST(sub_epi32)(Sums::Widen(x), input_zero_points_); }
  static EI_INLINE Factor LoadWeight(const Weight* w) { return Sums::WithZeroAbove(w); }
  static EI_INLINE Sum MultiplyAdd(Sum sum, Factor x, Factor w) { return Dots::AddPairs(sum, x, w); }

  template <size_t kCount>
  EI_INLINE void Write(int8_t* y, size_t stride, size_t channel, size_t lanes, Sum (&sums)[kCount][1]) const {
    Pin(sums);
    EI_UNROLL
    for (size_t i = 0; i < kCount; ++i)
      Sums::Requantize(sums[i], scales_ + channel, zero_points_, y + i * stride, lanes);
  }

 private:
  Factor input_zero_points_;
  Factor zero_points_;
  const int32_t* bias_;
  const float* scales_;
};

struct Bytes {
  using Element = int8_t;
  using Vector = int8_t __attribute__((vector_size(sizeof(Sums::Vector))));
  static constexpr size_t kLanes = sizeof(Vector);

  static EI_INLINE Vector Load(const int8_t* x) { return Sums::Load<Vector>(x); }
  static EI_INLINE void Store(int8_t* y, Vector v) { __builtin_memcpy(y, &v, sizeof v); }
  static EI_INLINE void StorePart(int8_t* y, Vector v, size_t lanes) {
    Sums::StoreBytes(y, reinterpret_cast<Sums::Vector>(v), lanes);
  }
  static EI_INLINE Vector Larger(Vector a, Vector b) { return a > b ? a : b; }
};

template <typename Dots>
constexpr Tiles Int8Tiles() {
  Tiles tiles{};
  SetGemm<Int8Tile<Dots>>(tiles);
  tiles.gemm_with_lowest_weight = tiles.gemm;
  tiles.weight_position = Int8Tile<Dots>::WeightPosition;
  tiles.depthwise = FindDepthwise<Int8Taps<Dots>>;
  tiles.depthwise_lanes = Sums::kLanes;
  tiles.max_pool = MaxPool<Bytes>;
  return tiles;
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
