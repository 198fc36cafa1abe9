// Loops that weigh pixels at listed offsets: for resizing, sampling, pools, and depthwise windows of any shape.
#include "kernels/micro/loops/parts.h"
#include "kernels/micro/loops/row_reduction.h"
#include "kernels/micro/loops/scalar_math.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

constexpr size_t kBlock = 4;  // Of vectors, whose sums do not wait for each other.

template <ReduceLoop kKind, typename V, size_t kCount>
EI_INLINE void MixChannels(const MixJob& job, size_t output, size_t channel) {
  constexpr size_t kLanes = kLanesIn<V, float>;
  float* y = job.y + output * job.y_stride + channel;
  V results[kCount];
  EI_UNROLL
  for (size_t v = 0; v < kCount; ++v) results[v] = job.continues ? LoadLanes<V>(y + v * kLanes) : V{};
  EI_KEEP_LOOP
  for (size_t tap = 0, entry = output; tap < job.taps; ++tap, entry += job.tap_stride) {
    if (job.offsets[entry] < 0) continue;
    const float* x = job.x + job.offsets[entry] + channel;
    const float weight = job.weights[entry];
    EI_UNROLL
    for (size_t v = 0; v < kCount; ++v)
      results[v] = Combine<kKind, float>(results[v], LoadLanes<V>(x + v * kLanes) * weight);
  }
  EI_UNROLL
  for (size_t v = 0; v < kCount; ++v) StoreLanes(y + v * kLanes, results[v]);
}

template <ReduceLoop kKind>
void MixWith(const MixJob& shared) {
  const MixJob job = shared;  // No result can overwrite a copy, so its fields are read once.
  constexpr size_t kStep = kBlock * NativeVectors::kLanes;
  for (size_t output = 0; output < job.outputs; ++output) {
    size_t done = 0;
    for (; done + kStep <= job.channels; done += kStep) MixChannels<kKind, Lanes<float>, kBlock>(job, output, done);
    ForLanes<float>(
        done, job.channels, [&]<typename V>(V, size_t channel) __attribute__((always_inline)) {
          MixChannels<kKind, V, 1>(job, output, channel);
        });
  }
}

// With few channels, a vector would be mostly empty. Four outputs share one instead.
void MixAcrossOutputs(const MixJob& shared) {
  using V = Lanes<float, 16>;
  const MixJob job = shared;
  for (size_t output = 0; output + 4 <= job.outputs; output += 4) {
    for (size_t channel = 0; channel < job.channels; ++channel) {
      const float* x = job.x + channel;
      V sum = {};
      EI_KEEP_LOOP
      for (size_t tap = 0, entry = output; tap < job.taps; ++tap, entry += job.tap_stride) {
        const auto offsets = LoadLanes<Lanes<int32_t, 16>>(job.offsets + entry);
        const auto at = [&](size_t k) { return x[job.offsets[entry + k] < 0 ? 0 : job.offsets[entry + k]]; };
        sum += offsets < 0 ? V{} : V{at(0), at(1), at(2), at(3)} * LoadLanes<V>(job.weights + entry);
      }
      EI_UNROLL
      for (size_t k = 0; k < 4; ++k) job.y[(output + k) * job.y_stride + channel] = sum[k];
    }
  }
}

void MixPixels(const MixJob& job) {
  if (job.takes_max) return MixWith<ReduceLoop::kMax>(job);
  const size_t done = job.channels < 4 && !job.continues ? job.outputs / 4 * 4 : 0;
  if (done > 0) MixAcrossOutputs(job);
  MixJob rest = job;
  rest.offsets += done;
  rest.weights += done;
  rest.y += done * job.y_stride;
  rest.outputs -= done;
  MixWith<ReduceLoop::kSum>(rest);
}

EI_INLINE float CubicWeight(float distance) {
  constexpr float kA = -0.75F;
  const float d = __builtin_fabsf(distance);
  return d <= 1 ? ((kA + 2) * d - (kA + 3)) * d * d + 1 : ((d - 5) * d + 8) * d * kA - 4 * kA;
}

void Confine(const GridAxis& axis, float* places) {
  const auto last = static_cast<float>(axis.size - 1);
  const float low = axis.aligns_corners ? 0 : -0.5F;
  const float range = last - 2 * low;
  if (axis.reflects && range > 0) {
    for (size_t i = 0; i < kGridBlock; ++i) {
      const float distance = __builtin_fabsf(places[i] - low);
      places[i] = low + range - __builtin_fabsf(distance - Floor(distance * (0.5F / range)) * 2 * range - range);
    }
  }
  for (size_t i = 0; axis.confines && i < kGridBlock; ++i) places[i] = Clamped(places[i], 0, last);
}

void AddGridAxis(const GridAxis& axis, const float* coordinates, size_t earlier, int32_t* offsets, float* weights) {
  constexpr float kFarOutside = 1e30F;
  const auto size = static_cast<float>(axis.size);
  const float length = axis.aligns_corners ? size - 1 : size;
  const float shift = axis.aligns_corners ? 0 : 1;
  float places[kGridBlock];
  // The clamps also keep the product from being fused with either sum, which would move a tie to another pixel.
  for (size_t i = 0; i < kGridBlock; ++i) {
    const float from_edge = AtMost(coordinates[i] + 1, kFarOutside);
    places[i] = (Clamped(from_edge * length, -kFarOutside, kFarOutside) - shift) * 0.5F;
  }
  const size_t taps = axis.taps;
  const int32_t stride = axis.stride;
  if (taps < 4) Confine(axis, places);
  // Backwards, because the first tap overwrites the earlier axes' entries.
  for (size_t tap = taps; tap-- > 0;) {
    float pixels[kGridBlock];
    float shares[kGridBlock];
    const float step = static_cast<float>(tap) - (taps == 4 ? 1 : 0);
    for (size_t i = 0; i < kGridBlock; ++i) {
      pixels[i] = taps == 1 ? Round(places[i]) : Floor(places[i]) + step;
      const float distance = pixels[i] - places[i];
      shares[i] = taps == 1 ? 1 : taps == 2 ? 1 - __builtin_fabsf(distance) : CubicWeight(distance);
    }
    if (taps == 4) Confine(axis, pixels);
    int32_t own[kGridBlock];
    for (size_t i = 0; i < kGridBlock; ++i)
      own[i] = static_cast<int32_t>((pixels[i] >= 0) & (pixels[i] < size) ? pixels[i] : -1) * stride;
    for (size_t from = 0, to = tap * earlier * kGridBlock; from < earlier * kGridBlock;
         from += kGridBlock, to += kGridBlock) {
      EI_VECTORIZE
      for (size_t i = 0; i < kGridBlock; ++i) {
        offsets[to + i] = (offsets[from + i] + own[i]) | ((offsets[from + i] | own[i]) >> 31);
        weights[to + i] = weights[from + i] * shares[i];
      }
    }
  }
}

template <size_t kCount>
EI_INLINE void SlideOutputs(const SlideJob& job, size_t first) {
  const float* x = job.x + first * job.x_step;
  float* y = job.y + first * job.y_step;
  ForLanes<float>(
      0, job.channels, [&]<typename V>(V zero, size_t channel) __attribute__((always_inline)) {
        V sums[kCount];
        EI_UNROLL
        for (size_t i = 0; i < kCount; ++i) sums[i] = LoadLanes<V>(job.bias + channel);
        EI_KEEP_LOOP
        for (const WindowTap* tap = job.taps; tap != job.taps + job.tap_count; ++tap) {
          const V weights = LoadLanes<V>(job.weights + tap->number * job.channels + channel);
          const float* pixel = x + tap->pixel * job.channels + channel;
          EI_UNROLL
          for (size_t i = 0; i < kCount; ++i) sums[i] += LoadLanes<V>(pixel + i * job.x_step) * weights;
        }
        const V low = zero + job.min;
        const V high = zero + job.max;
        EI_UNROLL
        for (size_t i = 0; i < kCount; ++i) {
          const V raised = sums[i] < low ? low : sums[i];
          StoreLanes(y + i * job.y_step + channel, raised > high ? high : raised);
        }
      });
}

void SlideDepthwise(const SlideJob& shared) {
  const SlideJob job = shared;
  size_t done = 0;
  for (; done + kBlock <= job.outputs; done += kBlock) SlideOutputs<kBlock>(job, done);
  for (; done < job.outputs; ++done) SlideOutputs<1>(job, done);
}

// The last vector of a row overlaps the one before.
template <ReduceLoop kKind, typename V>
void PoolDownIn(const PoolDownJob& shared) {
  constexpr size_t kLanes = kLanesIn<V, float>;
  const PoolDownJob job = shared;
  const V neutral = V{} + (kKind == ReduceLoop::kMax ? -__builtin_inff() : 0);
  for (size_t line = 0; line < job.count; ++line) {
    const PoolSpan rows = job.rows[line];
    for (size_t next = 0; next < job.width; next += kLanes) {
      const size_t i = Fewer(next, job.width - kLanes);
      const float* x = job.x + job.layers.first + rows.first + i;
      V result = neutral;
      EI_KEEP_LOOP
      for (size_t layer = 0; layer < job.layers.count; ++layer) {
        EI_KEEP_LOOP
        for (size_t row = 0; row < rows.count; ++row)
          result = Combine<kKind, float>(result, LoadLanes<V>(x + layer * job.layer_step + row * job.row_step));
      }
      StoreLanes(job.lines + line * job.line_step + i, result * (rows.share * job.layers.share));
    }
  }
}

template <ReduceLoop kKind>
void PoolDownWith(const PoolDownJob& job) {
  if (job.width * sizeof(float) >= kWidestBytes) return PoolDownIn<kKind, Lanes<float>>(job);
  job.width * sizeof(float) >= kNarrowestBytes ? PoolDownIn<kKind, Lanes<float, kNarrowestBytes>>(job)
                                               : PoolDownIn<kKind, float>(job);
}

void PoolDown(ReduceLoop kind, const PoolDownJob& job) {
  kind == ReduceLoop::kMax ? PoolDownWith<ReduceLoop::kMax>(job) : PoolDownWith<ReduceLoop::kSum>(job);
}

void PickColumns(const float* x, size_t x_stride, size_t step, const float* shares, float* y, size_t rows,
                 size_t length) {
  using V = Lanes<float, 16>;
  for (size_t row = 0; row < rows; ++row, y += length) {
    const float* line = x + row * x_stride;
    if (step == 1) {
      ForLanes<float>(
          0, length, [=]<typename Piece>(Piece, size_t i) __attribute__((always_inline)) {
            StoreLanes(y + i, LoadLanes<Piece>(line + i) * LoadLanes<Piece>(shares + i));
          });
      continue;
    }
    size_t i = 0;
    for (; step == 2 && i + 4 <= length; i += 4) {
      const V even = __builtin_shufflevector(LoadLanes<V>(line + 2 * i), LoadLanes<V>(line + 2 * i + 4), 0, 2, 4, 6);
      StoreLanes(y + i, even * LoadLanes<V>(shares + i));
    }
    EI_KEEP_LOOP
    for (; i < length; ++i) y[i] = line[i * step] * shares[i];
  }
}

void AddRows(const float* x, size_t x_stride, float* y, size_t y_stride, size_t rows, size_t length) {
  for (size_t row = 0; row < rows; ++row) {
    const float* from = x + row * x_stride;
    float* to = y + row * y_stride;
    ForLanes<float>(
        0, length, [=]<typename V>(V, size_t i) __attribute__((always_inline)) {
          StoreLanes(to + i, LoadLanes<V>(to + i) + LoadLanes<V>(from + i));
        });
  }
}

}  // namespace

void AddSamplingLoops(Loops& loops) {
  loops.mix_pixels = MixPixels;
  loops.add_grid_axis = AddGridAxis;
  loops.pool_down = PoolDown;
  loops.pick_columns = PickColumns;
  loops.add_rows = AddRows;
  loops.slide_depthwise = SlideDepthwise;
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
