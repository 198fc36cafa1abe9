#include "kernels/micro/loops/parts.h"
#include "kernels/micro/loops/scalar_math.h"
#include "kernels/micro/tiles/finish.h"

#ifdef __aarch64__
#include <arm_neon.h>
#endif

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

// Saturating first keeps the value small enough for the rounding trick. NaN becomes the zero point.
__attribute__((always_inline)) inline int32_t RoundAndShift(float steps, float zero_point, float lowest) {
  const float bounded = Clamped(steps == steps ? steps : 0, lowest - zero_point,
                                lowest + 255 - zero_point);  // NOLINT(misc-redundant-expression)
  return ToBits(bounded + kRoundingBias) - ToBits(kRoundingBias) + static_cast<int32_t>(zero_point);
}

// Stores steps(i) for each i, rounded and shifted.
template <typename Steps>
EI_INLINE void StoreRounded(void* out, size_t count, int32_t zero_point, bool is_signed, const Steps& steps) {
  auto* y = static_cast<uint8_t*>(out);
  size_t done = 0;
#ifdef __aarch64__
  // These instructions saturate by themselves, which no compiler finds.
  const int16x8_t shift = vdupq_n_s16(static_cast<int16_t>(zero_point - (is_signed ? 0 : 128)));
  for (; done + 16 <= count; done += 16) {
    float block[16];
    EI_KEEP_LOOP
    for (size_t i = 0; i < 16; ++i) block[i] = steps(done + i);
    const auto narrow = [&](const float* x) {
      return vqaddq_s16(vqmovn_high_s32(vqmovn_s32(vcvtnq_s32_f32(vld1q_f32(x))), vcvtnq_s32_f32(vld1q_f32(x + 4))),
                        shift);
    };
    const int8x16_t bytes = vqmovn_high_s16(vqmovn_s16(narrow(block)), narrow(block + 8));
    vst1q_u8(y + done, vreinterpretq_u8_s8(bytes) ^ vdupq_n_u8(is_signed ? 0 : 128));
  }
#endif
  const auto zero = static_cast<float>(zero_point);
  const float lowest = is_signed ? -128 : 0;
  EI_VECTORIZE
  for (size_t i = done; i < count; ++i) y[i] = static_cast<uint8_t>(RoundAndShift(steps(i), zero, lowest));
}

void FindRange(const float* x, size_t count, float* low, float* high) {
  constexpr size_t kLanes = 32;
  float lows[kLanes] = {};
  float highs[kLanes] = {};
  const auto update = [&](size_t first, size_t length) {
#pragma GCC unroll 1
    for (size_t k = 0; k < length; ++k) {
      lows[k] = AtMost(lows[k], x[first + k]);
      highs[k] = AtLeast(highs[k], x[first + k]);
    }
  };
  for (size_t i = 0; i + kLanes <= count; i += kLanes) update(i, kLanes);
  update(count / kLanes * kLanes, count % kLanes);
  *low = *high = 0;
  for (size_t k = 0; k < kLanes; ++k) {
    *low = AtMost(*low, lows[k]);
    *high = AtLeast(*high, highs[k]);
  }
}

void Quantize(const float* x, void* y, size_t count, float scale, int32_t zero_point, bool is_signed) {
#ifdef __ARM_FEATURE_FMA
  // Division is slow here. With one fused correction, a product with the reciprocal is the correctly rounded quotient
  // (Brisebarre, Muller and Raina, 2004), as long as nothing overflows or underflows.
  if (scale > 0x1p-60F && scale < 0x1p60F) {
    constexpr float kSaturated = 512;
    const float reciprocal = Divide(1, scale);
    return StoreRounded(y, count, zero_point, is_signed, [=](size_t i) {
      const float guess = ClampedNumber(x[i] * reciprocal, -kSaturated, kSaturated);
      return __builtin_fmaf(__builtin_fmaf(-guess, scale, x[i]), reciprocal, guess);
    });
  }
#endif
  StoreRounded(y, count, zero_point, is_signed, [=](size_t i) { return Divide(x[i], scale); });
}

// Flipping the top bit of an int8 gives the uint8 that is 128 more.
void Dequantize(const void* x, float* y, size_t count, float scale, int32_t zero_point, bool is_signed) {
  const uint8_t flip = is_signed ? 128 : 0;
  EI_VECTORIZE
  for (size_t i = 0; i < count; ++i)
    y[i] = static_cast<float>((static_cast<const uint8_t*>(x)[i] ^ flip) - (zero_point + flip)) * scale;
}

void Widen(const void* x, int16_t* y, size_t count, int32_t zero_point, bool is_signed) {
  const uint8_t flip = is_signed ? 128 : 0;
  EI_VECTORIZE
  for (size_t i = 0; i < count; ++i)
    y[i] = static_cast<int16_t>((static_cast<const uint8_t*>(x)[i] ^ flip) - (zero_point + flip));
}

void FlipSign(const uint8_t* x, uint8_t* y, size_t count) {
  EI_VECTORIZE
  for (size_t i = 0; i < count; ++i) y[i] = x[i] ^ 128;
}

template <bool kMultiplies, size_t kStepA, size_t kStepB>
void ArithmeticWithSteps(const RowBlock block, float sign) {
  const float gain_a = (kMultiplies ? block.scales[0] * block.scales[1] : block.scales[0]) / block.scales[2];
  const float gain_b = sign * block.scales[1] / block.scales[2];
  const auto zero_a = static_cast<int8_t>(block.zero_points[0]);
  const auto zero_b = static_cast<int8_t>(block.zero_points[1]);
  for (size_t row = 0; row < block.rows; ++row) {
    const int8_t* a = static_cast<const int8_t*>(block.in[0].data) + row * block.in[0].row_stride;
    const int8_t* b = static_cast<const int8_t*>(block.in[1].data) + row * block.in[1].row_stride;
    int8_t* y = static_cast<int8_t*>(block.out) + row * block.length;
    const int8_t first_a = *a;
    const int8_t first_b = *b;
    StoreRounded(y, block.length, static_cast<int32_t>(block.zero_points[2]), /*is_signed=*/true, [=](size_t i) {
      const auto left = static_cast<float>(static_cast<int16_t>((kStepA == 0 ? first_a : a[i]) - zero_a));
      const auto right = static_cast<float>(static_cast<int16_t>((kStepB == 0 ? first_b : b[i]) - zero_b));
      return kMultiplies ? left * right * gain_a : left * gain_a + right * gain_b;
    });
  }
}

template <bool kMultiplies, int kSign>
void Arithmetic(const RowBlock& block) {
  if (block.in[0].step == 0) return ArithmeticWithSteps<kMultiplies, 0, 1>(block, kSign);
  (block.in[1].step == 0 ? ArithmeticWithSteps<kMultiplies, 1, 0> : ArithmeticWithSteps<kMultiplies, 1, 1>)(block,
                                                                                                            kSign);
}

RowFunction FindArithmetic(BinaryLoop kind) {
  if (kind == BinaryLoop::kMul) return Arithmetic<true, 1>;
  return kind == BinaryLoop::kAdd ? Arithmetic<false, 1> : kind == BinaryLoop::kSub ? Arithmetic<false, -1> : nullptr;
}

void MaxInt8(const int8_t* x, int8_t* y, size_t count, size_t stride, size_t length) {
  constexpr size_t kBlock = 8;  // A fixed size, for short rows that would otherwise be all remainder.
  for (size_t k = 0; k < count; ++k, x += stride) {
    const auto update = [=](size_t first, size_t size) {
      EI_VECTORIZE
      for (size_t i = 0; i < size; ++i) y[first + i] = x[first + i] > y[first + i] ? x[first + i] : y[first + i];
    };
    size_t done = length / 64 * 64;
    update(0, done);
    for (; done + kBlock <= length; done += kBlock) update(done, kBlock);
    update(done, length - done);
  }
}

void SumInt8(const int8_t* x, int32_t* y, size_t count, size_t stride, size_t length) {
  for (size_t k = 0; k < count; ++k, x += stride) {
    EI_VECTORIZE
    for (size_t i = 0; i < length; ++i) y[i] += x[i];
  }
}

void SubtractRowTerm(const int8_t* x, size_t depth, const uint32_t* factors, uint32_t* y, size_t count) {
  uint32_t sum = 0;
  for (size_t k = 0; k < depth; ++k) sum += static_cast<uint32_t>(x[k]);
  EI_VECTORIZE
  for (size_t i = 0; i < count; ++i) y[i] -= factors[i] * sum;
}

void ScaleSums(void* sums, const float* factors, size_t step, const float* bias, size_t count) {
  auto* words = static_cast<int32_t*>(sums);
  const float first = factors[0];
  EI_VECTORIZE
  for (size_t i = 0; i < count; ++i)
    words[i] =
        ToBits(static_cast<float>(words[i]) * (step == 0 ? first : factors[i]) + (bias != nullptr ? bias[i] : 0));
}

void Requantize(const int32_t* sums, int8_t* y, size_t count, int32_t offset, float scale, int32_t zero_point) {
  StoreRounded(y, count, zero_point, /*is_signed=*/true,
               [=](size_t i) { return static_cast<float>(sums[i] + offset) * scale; });
}

template <size_t kWidth>
size_t DepthwiseBlocks(const int16_t* x, const size_t* offsets, const int16_t* weights, size_t taps, int32_t* y,
                       size_t channels, size_t c) {
  for (; c + kWidth <= channels; c += kWidth) {
    int32_t sums[kWidth] = {};
    for (size_t t = 0; t < taps; ++t) {
      const int16_t* pixel = x + offsets[t] + c;
      const int16_t* tap = weights + t * channels + c;
#pragma GCC unroll 1
      for (size_t i = 0; i < kWidth; ++i) sums[i] += pixel[i] * tap[i];
    }
    for (size_t i = 0; i < kWidth; ++i) y[c + i] = sums[i];
  }
  return c;
}

void Depthwise(const int16_t* x, const size_t* offsets, const int16_t* weights, size_t taps, int32_t* y,
               size_t channels) {
  size_t done = 0;
#ifdef __AVX512F__
  done = DepthwiseBlocks<32>(x, offsets, weights, taps, y, channels, done);
#endif
#ifdef __AVX2__
  done = DepthwiseBlocks<16>(x, offsets, weights, taps, y, channels, done);
#endif
  done = DepthwiseBlocks<8>(x, offsets, weights, taps, y, channels, done);
  // The last block overlaps the one before, and writes the same values again.
  if (done < channels && channels >= 8) done = DepthwiseBlocks<8>(x, offsets, weights, taps, y, channels, channels - 8);
  DepthwiseBlocks<1>(x, offsets, weights, taps, y, channels, done);
}

}  // namespace

void AddQuantizedLoops(Loops& loops) {
  loops.find_range = FindRange;
  loops.quantize = Quantize;
  loops.dequantize = Dequantize;
  loops.widen = Widen;
  loops.flip_sign = FlipSign;
  loops.int8_arithmetic = FindArithmetic;
  loops.max_int8 = MaxInt8;
  loops.sum_int8 = SumInt8;
  loops.subtract_row_term = SubtractRowTerm;
  loops.scale_sums = ScaleSums;
  loops.requantize = Requantize;
  loops.depthwise_int16 = Depthwise;
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
