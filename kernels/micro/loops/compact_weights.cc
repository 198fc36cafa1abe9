// Products in float32 with weights that stay in their stored format, and the rounding of inputs to int8.
#ifdef __x86_64__
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

#include "kernels/micro/compact/vectors.h"
#include "kernels/micro/loops/parts.h"
#include "kernels/micro/loops/scalar_math.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

using V = NativeVectors;
using Floats = V::Floats;
constexpr size_t kPanelVectors = kPanelColumns / V::kLanes;
// Independent sums per vector, so that a multiply-add need not wait for the one before it.
#ifdef __arm__
constexpr size_t kChains = 1;
#else
constexpr size_t kChains = kPanelVectors == 4 ? 2 : 4;
#endif

EI_INLINE Floats LoadHalves(const uint8_t* from) {
#ifdef __AVX512F__
  return _mm512_maskz_cvtph_ps(0xffff, V::Load<__m256i>(from));
#elif defined(__AVX2__)
  return _mm256_cvtph_ps(V::Load<__m128i>(from));
#elif defined(__x86_64__)
  const auto bits = reinterpret_cast<V::Ints>(_mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadu_si64(from)));
  const V::Ints size = (bits & 0x7fff0000) >> 3;
  const auto finite = reinterpret_cast<V::Ints>(reinterpret_cast<Floats>(size) * 0x1p112F);
  return reinterpret_cast<Floats>(finite | ((size >= 0x0f800000) & 0x7f800000) | (bits & INT32_MIN));
#elif defined(__arm__)  // The intrinsic would need a flag that changes the ABI's float16.
  Floats floats;
  asm("vcvt.f32.f16 %q0, %P1" : "=w"(floats) : "w"(vld1_u8(from)));
  return floats;
#else
  return vcvt_f32_f16(reinterpret_cast<float16x4_t>(vld1_u8(from)));
#endif
}

template <size_t kBits>
EI_INLINE Floats LoadReals(const uint8_t* from) {
  return kBits == 16 ? LoadHalves(from) : V::Load<Floats>(from);
}

template <size_t kBits>
EI_INLINE Floats Code(V::Words word, size_t field) {
  const V::Words raised = word << static_cast<uint32_t>(32 - kBits - field * kBits);
  return V::ToFloats(reinterpret_cast<V::Ints>(raised) >> static_cast<int32_t>(32 - kBits));
}

EI_INLINE Floats Total(const Floats (&chains)[kChains]) {
  Floats total = chains[0];
  EI_UNROLL
  for (size_t c = 1; c < kChains; ++c) total += chains[c];
  return total;
}

template <size_t kBits>
void RowTimesReals(const CompactJob& job, size_t row, size_t column) {
  constexpr size_t kSize = kBits / 8;
  const size_t depth = job.weights.block;
  const float* x = static_cast<const float*>(job.x) + row * depth;
  const uint8_t* b = V::Strip(job.weights, column);
  Floats sums[kPanelVectors][kChains] = {};
  const auto add = [&](size_t chain) {
    PrefetchAhead(b);
    EI_UNROLL
    for (size_t v = 0; v < kPanelVectors; ++v) sums[v][chain] += LoadReals<kBits>(b + v * V::kLanes * kSize) * *x;
    b += kPanelColumns * kSize;
    ++x;
  };
  for (size_t left = depth / kChains; left > 0; --left) {
    EI_UNROLL
    for (size_t chain = 0; chain < kChains; ++chain) add(chain);
  }
  for (size_t left = depth % kChains; left > 0; --left) add(0);
  EI_UNROLL
  for (size_t v = 0; v < kPanelVectors; ++v) V::Finish(job, row, column + v * V::kLanes, Total(sums[v]));
}

template <size_t kBits>
void RowTimesCodes(const CompactJob& job, size_t row, size_t column) {
  constexpr size_t kFields = 32 / kBits;
  const CompactPanels& w = job.weights;
  const float* x = static_cast<const float*>(job.x) + row * w.blocks * w.block;
  const uint8_t* b = V::Strip(w, column);
  Floats totals[kPanelVectors] = {};
  for (size_t block = 0; block < w.blocks; ++block) {
    const uint8_t* scales = b;
    PrefetchAhead(b);
    b += kPanelLine;
    Floats sums[kPanelVectors][kChains] = {};
    EI_KEEP_LOOP
    for (size_t left = w.block / kFields; left > 0; --left, b += kPanelLine, x += kFields) {
      PrefetchAhead(b);
      EI_UNROLL
      for (size_t field = 0; field < kFields; ++field) {
        EI_UNROLL
        for (size_t v = 0; v < kPanelVectors; ++v)
          sums[v][field % kChains] += Code<kBits>(V::Load<V::Words>(b + v * sizeof(Floats)), field) * x[field];
      }
    }
    EI_UNROLL
    for (size_t v = 0; v < kPanelVectors; ++v) {
      Floats sum = Total(sums[v]);
      if (V::HasZeros(w)) sum -= V::Zeros(w, column + v * V::kLanes, block) * job.x_blocks[row * w.blocks + block].sum;
      totals[v] += sum * V::Load<Floats>(scales + v * sizeof(Floats));
    }
  }
  EI_UNROLL
  for (size_t v = 0; v < kPanelVectors; ++v) V::Finish(job, row, column + v * V::kLanes, totals[v]);
}

void MultiplyCompact(const CompactJob& job) {
  const size_t bits = job.weights.bits;
  const auto multiply = bits == 2    ? RowTimesCodes<2>
                        : bits == 4  ? RowTimesCodes<4>
                        : bits == 8  ? RowTimesCodes<8>
                        : bits == 16 ? RowTimesReals<16>
                                     : RowTimesReals<32>;
  for (size_t column = job.first_column; column < job.end_column; column += kPanelColumns) {
    for (size_t row = 0; row < job.rows; ++row) multiply(job, row, column);
  }
}

template <size_t kBits>
void UnpackReals(const CompactPanels& w, size_t column, size_t width, size_t first, size_t count, float* y) {
  constexpr size_t kLine = kPanelColumns * kBits / 8;
  const uint8_t* b = V::Strip(w, column, kBits / 8) + first * kLine;
  for (size_t k = 0; k < count; ++k, b += kLine, y += width) V::Store(y, LoadReals<kBits>(b));
}

template <size_t kBits>
void UnpackCodes(const CompactPanels& w, size_t column, size_t width, size_t first, size_t count, float* y) {
  constexpr size_t kFields = 32 / kBits;
  for (size_t k = first, block = first / w.block; k < first + count; ++block) {
    const uint8_t* b = V::Strip(w, column) + block * (1 + w.block / kFields) * kPanelLine;
    const auto scales = V::Load<Floats>(b);
    const Floats zeros = V::HasZeros(w) ? V::Zeros(w, column, block) : Floats{};
    b += (1 + (k - block * w.block) / kFields) * kPanelLine;
    for (const size_t end = Fewer((block + 1) * w.block, first + count); k < end; k += kFields, b += kPanelLine) {
      const auto word = V::Load<V::Words>(b);
      EI_UNROLL
      for (size_t field = 0; field < kFields; ++field, y += width)
        V::Store(y, (Code<kBits>(word, field) - zeros) * scales);
    }
  }
}

void UnpackCompact(const CompactPanels& w, size_t column, size_t width, size_t first, size_t count, float* y) {
  const auto unpack = w.bits == 2    ? UnpackCodes<2>
                      : w.bits == 4  ? UnpackCodes<4>
                      : w.bits == 8  ? UnpackCodes<8>
                      : w.bits == 16 ? UnpackReals<16>
                                     : UnpackReals<32>;
  for (size_t done = 0; done < width; done += V::kLanes) unpack(w, column + done, width, first, count, y + done);
}

EI_INLINE void RoundBlock(const float* __restrict x, size_t count, int32_t offset, int8_t* __restrict y,
                          InputBlock& about) {
  constexpr float kLargestCode = 127;
  // Compared as integers, a NaN is the largest of all, and so reaches the result through the scale.
  int32_t largest = 0;
  EI_KEEP_LOOP
  for (size_t i = 0; i < count; ++i) {
    const int32_t size = ToBits(x[i]) & INT32_MAX;
    largest = size > largest ? size : largest;
  }
  const float top = FromBits(largest);
  const float gain = top > 0x1p-120F ? kLargestCode / top : 0;
  int32_t sum = 0;
  EI_KEEP_LOOP
  for (size_t i = 0; i < count; ++i) {
    y[i] = static_cast<int8_t>(ToBits(x[i] * gain + kRoundingBias));
    sum += y[i];
  }
  about.scale = top * (1 / kLargestCode);
  about.sum = about.scale * static_cast<float>(sum);
  about.start = -offset * sum;
}

void RoundRow(const float* x, size_t blocks, size_t block, size_t bits, int32_t offset, int8_t* y, InputBlock* about) {
  constexpr size_t kUsualBlock = 32;
  if (block == kUsualBlock) {
    for (size_t i = 0; i < blocks; ++i)
      RoundBlock(x + i * kUsualBlock, kUsualBlock, offset, y + i * kUsualBlock, about[i]);
  } else {
    for (size_t i = 0; i < blocks; ++i) RoundBlock(x + i * block, block, offset, y + i * block, about[i]);
  }
  using Step = VectorsOf<kCodeStep>::Bytes;
  for (size_t i = 0; bits < 8 && i < blocks * block; i += kCodeStep) {
    const auto step = V::Load<Step>(y + i);
    const Step ordered =
        bits == 4 ? __builtin_shufflevector(step, step, 0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15)
                  : __builtin_shufflevector(step, step, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    __builtin_memcpy(y + i, &ordered, sizeof ordered);
  }
}

int32_t CopyBytes(const uint8_t* x, size_t count, uint8_t flip, int8_t* y) {
  int32_t sum = 0;
  EI_VECTORIZE
  for (size_t i = 0; i < count; ++i) {
    y[i] = static_cast<int8_t>(x[i] ^ flip);
    sum += y[i];
  }
  return sum;
}

constexpr CompactLoops kCompactLoops = {MultiplyCompact, UnpackCompact, RoundRow, CopyBytes};

}  // namespace

void AddCompactLoops(Loops& loops) { loops.compact = &kCompactLoops; }

}  // namespace edgeinfer::EI_INSTRUCTION_SET
