#include "kernels/micro/loops/backward.h"

#include "kernels/micro/loops/parts.h"
#include "kernels/micro/loops/scalar_math.h"
#include "kernels/micro/tiles/finish.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

#ifdef __AVX512F__
using Wide = float __attribute__((vector_size(64)));
#elif defined(__AVX2__)
using Wide = float __attribute__((vector_size(32)));
#else
using Wide = float __attribute__((vector_size(16)));
#endif
using Quad = float __attribute__((vector_size(16)));

template <typename V>
constexpr size_t kLanesOf = sizeof(V) / sizeof(float);

// Through a packed struct, as ARMv7's compiler would move a memcpy through the stack.
template <typename V>
struct __attribute__((packed, aligned(4), may_alias)) Unaligned {
  V value;
};

template <typename V>
EI_INLINE V Load(const float* x) {
  return reinterpret_cast<const Unaligned<V>*>(x)->value;
}

template <typename V>
EI_INLINE void Store(float* y, V value) {
  reinterpret_cast<Unaligned<V>*>(y)->value = value;
}

// Calls body(zero, i) on pieces that cover `count` exactly. The type of `zero` is as wide as the piece.
template <typename Body>
EI_INLINE void InPieces(size_t count, Body body) {
  size_t i = 0;
  for (; i + kLanesOf<Wide> <= count; i += kLanesOf<Wide>) body(Wide{}, i);
  if constexpr (kLanesOf < Wide >> 4) {
    EI_KEEP_LOOP
    for (; i + 4 <= count; i += 4) body(Quad{}, i);
  }
  EI_KEEP_LOOP
  for (; i < count; ++i) {
    body(0.0F, i);
    asm("");  // Keeps the compiler from vectorizing these last few.
  }
}

void CopyVectors(const RowsJob& rows) {
  const RowsJob job = rows;
  for (size_t row = 0; row < job.rows; ++row) {
    EI_KEEP_LOOP
    for (size_t i = 0; i < job.length; i += kLanesOf<Wide>) {
      Store(job.y + row * job.y_stride + i, job.x != nullptr ? Load<Wide>(job.x + row * job.x_stride + i) : Wide{});
      asm("");  // Rows are short, and a call of memcpy would cost more than they do.
    }
  }
}

__attribute__((flatten)) void AddRows(const RowsJob& rows) {
  const RowsJob job = rows;
  for (size_t row = 0; row < job.rows; ++row) {
    const float* x = job.x + row * job.x_stride;
    float* y = job.y + row * job.y_stride;
    InPieces(job.length, [&]<typename V>(V, size_t i) { Store(y + i, Load<V>(y + i) + Load<V>(x + i)); });
  }
}

EI_INLINE void Zip(Quad a, Quad b, Quad& low, Quad& high) {
  low = __builtin_shufflevector(a, b, 0, 4, 1, 5);
  high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
}

#ifdef __AVX512F__
EI_INLINE void Zip(Wide a, Wide b, Wide& low, Wide& high) {
  low = __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  high = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
}
using Square = Wide;
#else
using Square = Quad;
#endif

// In squares as wide as V, and what those leave in smaller ones. Zipping each row of the upper half with its partner in
// the lower half, log2(side) times over, transposes a square.
template <typename V>
void Transpose(const RowsJob& rows) {
  constexpr size_t kSide = kLanesOf<V>;
  const RowsJob job = rows;
  const size_t height = job.rows / kSide * kSide;
  const size_t width = job.length / kSide * kSide;
  for (size_t row = 0; row < height; row += kSide) {
    for (size_t i = 0; i < width; i += kSide) {
      V square[kSide];
      EI_UNROLL
      for (size_t k = 0; k < kSide; ++k) square[k] = Load<V>(job.x + (row + k) * job.x_stride + i);
      if constexpr (kSide > 1) {
        EI_UNROLL
        for (int round = 0; round < __builtin_ctz(kSide); ++round) {
          V zipped[kSide];
          EI_UNROLL
          for (size_t k = 0; k < kSide / 2; ++k)
            Zip(square[k], square[k + kSide / 2], zipped[2 * k], zipped[2 * k + 1]);
          EI_UNROLL
          for (size_t k = 0; k < kSide; ++k) square[k] = zipped[k];
        }
      }
      EI_UNROLL
      for (size_t k = 0; k < kSide; ++k) Store(job.y + (i + k) * job.y_stride + row, square[k]);
    }
  }
  if constexpr (kSide > 1) {
    const auto smaller = kSide > 4 ? Transpose<Quad> : Transpose<float>;
    smaller({job.x + width, job.x_stride, job.y + width * job.y_stride, job.y_stride, height, job.length - width});
    smaller({job.x + height * job.x_stride, job.x_stride, job.y + height, job.y_stride, job.rows - height, job.length});
  }
}

// Several pixels at a time share each load of a weight, and keep the multiply-adds independent.
template <size_t kPixels>
__attribute__((flatten)) void Depthwise(const TapsJob& taps, size_t pixel, const float* weights, const float* bias,
                                        float* y) {
  const TapsJob job = taps;
  for (; pixel + kPixels <= job.pixels; pixel += kPixels) {
    InPieces(job.channels, [&]<typename V>(V, size_t c) {
      V sums[kPixels];
      EI_UNROLL
      for (size_t p = 0; p < kPixels; ++p) sums[p] = Load<V>(bias + c);
      EI_KEEP_LOOP
      for (size_t t = 0; t < job.tap_count; ++t) {
        const V weight = Load<V>(weights + job.taps[t].weight + c);
        const float* x = job.taps[t].x + pixel * job.x_step + c;
        EI_UNROLL
        for (size_t p = 0; p < kPixels; ++p) sums[p] += weight * Load<V>(x + p * job.x_step);
      }
      EI_UNROLL
      for (size_t p = 0; p < kPixels; ++p) Store(y + (pixel + p) * job.y_step + c, sums[p]);
    });
  }
  if constexpr (kPixels > 1) Depthwise<kPixels / 2>(job, pixel, weights, bias, y);
}

template <size_t kPixels>
__attribute__((flatten)) void DepthwiseWeights(const TapsJob& taps, size_t pixel, float* weights, const float* y) {
  const TapsJob job = taps;
  for (; pixel + kPixels <= job.pixels; pixel += kPixels) {
    InPieces(job.channels, [&]<typename V>(V zero, size_t c) {
      V gradients[kPixels];
      EI_UNROLL
      for (size_t p = 0; p < kPixels; ++p) gradients[p] = Load<V>(y + (pixel + p) * job.y_step + c);
      EI_KEEP_LOOP
      for (size_t t = 0; t < job.tap_count; ++t) {
        float* weight = weights + job.taps[t].weight + c;
        const float* x = job.taps[t].x + pixel * job.x_step + c;
        V sums[2] = {zero, zero};
        EI_UNROLL
        for (size_t p = 0; p < kPixels; ++p) sums[p % 2] += gradients[p] * Load<V>(x + p * job.x_step);
        Store(weight, Load<V>(weight) + (sums[0] + sums[1]));
      }
    });
  }
  if constexpr (kPixels > 1) DepthwiseWeights<kPixels / 2>(job, pixel, weights, y);
}

__attribute__((flatten)) void MaxPoolGradient(const TapsJob& taps, const float* x, const float* y,
                                              const float* gradient, float* dx) {
  const TapsJob job = taps;
  for (size_t pixel = 0; pixel < job.pixels; ++pixel) {
    InPieces(job.channels, [&]<typename V>(V zero, size_t c) {
      const V largest = Load<V>(y + pixel * job.y_step + c);
      V left = Load<V>(gradient + pixel * job.y_step + c);
      for (size_t t = 0; t < job.tap_count; ++t) {
        const size_t at = static_cast<size_t>(job.taps[t].x - x) + pixel * job.x_step + c;
        V taken = left;
        if constexpr (kLanesOf<V> == 1) {
          taken *= static_cast<float>(x[at] == largest);  // A branch here would be unpredictable.
        } else {
          taken = Load<V>(x + at) == largest ? left : zero;
        }
        Store(dx + at, Load<V>(dx + at) + taken);
        left -= taken;
      }
    });
  }
}

__attribute__((flatten)) void AveragePoolGradient(const TapsJob& taps, const float* x, float share,
                                                  const float* gradient, float* dx) {
  const TapsJob job = taps;
  for (size_t pixel = 0; pixel < job.pixels; ++pixel) {
    InPieces(job.channels, [&]<typename V>(V, size_t c) {
      const V part = Load<V>(gradient + pixel * job.y_step + c) * share;
      for (size_t t = 0; t < job.tap_count; ++t) {
        float* at = dx + (job.taps[t].x - x) + pixel * job.x_step + c;
        Store(at, Load<V>(at) + part);
      }
    });
  }
}

// Calls body(element, channel, d, the output before its clamp). The vectors are spelled out, because GCC turns a scalar
// clamp into comparisons that take NEON five instructions each.
template <typename Body>
EI_INLINE void ForEachNormalized(const NormJob& job, Body body) {
  for (size_t first = 0; first < job.count; first += job.period) {
    InPieces(Fewer(job.period, job.count - first), [&]<typename V>(V, size_t c) {
      const V d = Load<V>(job.x + first + c) - Load<V>(job.mean + c);
      body(first + c, c, d, d * Load<V>(job.gain + c) + Load<V>(job.bias + c));
    });
  }
}

template <typename V>
EI_INLINE V Within(V v, float min, float max, V gradient) {
  return ((v > min) & (v < max)) ? gradient : V{};
}

__attribute__((flatten)) void Normalize(const NormJob& norm, float* y) {
  const NormJob job = norm;
  ForEachNormalized(job, [&]<typename V>(size_t i, size_t, V, V v) {
    const V raised = v < job.min ? V{} + job.min : v;
    Store(y + i, raised > job.max ? V{} + job.max : raised);
  });
}

__attribute__((flatten)) void NormSums(const NormJob& norm, float* first, float* second) {
  const NormJob job = norm;
  const auto add = [&]<typename V>(size_t c, V term, V d) {
    Store(first + c, Load<V>(first + c) + term);
    Store(second + c, Load<V>(second + c) + term * d);
  };
  if (job.gradient == nullptr)
    return ForEachNormalized(job, [&]<typename V>(size_t, size_t c, V d, V) { add(c, d, d); });
  ForEachNormalized(job, [&]<typename V>(size_t i, size_t c, V d, V v) {
    add(c, Within(v, job.min, job.max, Load<V>(job.gradient + i)), d);
  });
}

__attribute__((flatten)) void NormGradient(const NormJob& norm, const float* slope, const float* offset, float* y) {
  const NormJob job = norm;
  ForEachNormalized(job, [&]<typename V>(size_t i, size_t c, V d, V v) {
    const V gradient = Within(v, job.min, job.max, Load<V>(job.gradient + i));
    Store(y + i, gradient * Load<V>(job.gain + c) + (d * Load<V>(slope + c) + Load<V>(offset + c)));
  });
}

template <typename Function>
__attribute__((flatten)) void MapSlope(const float* gradient, const float* v, float* y, size_t count, float a,
                                       float b) {
  EI_VECTORIZE
  for (size_t i = 0; i < count; ++i) y[i] = gradient[i] * Function()(v[i], a, b);
}

template <typename Function>
constexpr SlopeFunction SlopeLoop(Function /*function*/) {
  return MapSlope<Function>;
}

// Of v * sigmoid(u), given v * du/dv.
EI_INLINE float GatedSlope(float u, float stretched) {
  const float gate = Sigmoid(u);
  return gate * (1 + stretched * (1 - gate));
}

EI_INLINE float GeluSlope(float v) {
  const float tail = 0.5F * Erfc(__builtin_fabsf(v) * 0.70710678F);
  const float z = __builtin_fabsf(v) * 0.70710678F;  // As in Erfc(), so that the two share one exponential.
  return (v < 0 ? tail : 1 - tail) + v * 0.39894228F * BoundedExp(-z * z);
}

constexpr struct {
  const char* name;
  SlopeFunction run;
} kSlopes[] = {
    {"clamp", SlopeLoop([](float v, float a, float b) { return Within(v, a, b, 1.0F); })},
    {"Gelu", SlopeLoop([](float v, float, float) { return GeluSlope(v); })},
    {"HardSwish", SlopeLoop([](float v, float, float) { return v <= -3 ? 0
                                                               : v < 3 ? v * (1.0F / 3) + 0.5F
                                                                       : 1; })},
    {"LeakyRelu", SlopeLoop([](float v, float a, float) { return v > 0 ? 1 : a; })},
    {"Sigmoid", SlopeLoop([](float v, float, float) { return v * (1 - v); })},
    {"Swish", SlopeLoop([](float v, float a, float) { return GatedSlope(a * v, a * v); })},
    {"Tanh", SlopeLoop([](float v, float, float) { return 1 - v * v; })},
    {"tanh-gelu", SlopeLoop([](float v, float, float) {
       return GatedSlope(v * (1.59576912F + 0.0713548163F * v * v), v * (1.59576912F + 0.214064449F * v * v));
     })},
};

SlopeFunction FindSlope(const char* function) {
  for (const auto& row : kSlopes) {
    if (__builtin_strcmp(row.name, function) == 0) return row.run;
  }
  return nullptr;
}

// As in the reference kernel.
EI_INLINE uint32_t Scrambled(uint32_t x) {
  x = (x ^ x >> 16) * 0x7feb352dU;
  x = (x ^ x >> 15) * 0x846ca68bU;
  return x ^ x >> 16;
}

void Dropout(const float* x, float* y, size_t count, uint32_t first, uint32_t key, float ratio) {
  const float gain = 1 / (1 - ratio);
  EI_VECTORIZE
  for (size_t i = 0; i < count; ++i) {
    const auto draw = static_cast<int32_t>(Scrambled(Scrambled(first + static_cast<uint32_t>(i)) ^ key) >> 8);
    const float kept = x[i] * gain;
    y[i] = static_cast<float>(draw) * 0x1p-24F >= ratio ? kept : 0;
  }
}

float SumOfSquares(const float* x, size_t count) {
  Wide sums[2] = {};
  size_t i = 0;
  for (; i + 2 * kLanesOf<Wide> <= count; i += 2 * kLanesOf<Wide>) {
    EI_UNROLL
    for (size_t k = 0; k < 2; ++k)
      sums[k] += Load<Wide>(x + i + k * kLanesOf<Wide>) * Load<Wide>(x + i + k * kLanesOf<Wide>);
  }
  float sum = 0;
  for (size_t lane = 0; lane < kLanesOf<Wide>; ++lane) sum += sums[0][lane] + sums[1][lane];
  for (; i < count; ++i) sum += x[i] * x[i];
  return sum;
}

// The moments of a weight that gets no gradient decay until they are denormal, and arithmetic on those is slow.
EI_INLINE float Flushed(float x) { return __builtin_fabsf(x) < 0x1p-110F ? 0 : x; }

void AdamW(const UpdateJob& update) {
  const UpdateJob job = update;
  EI_VECTORIZE
  for (size_t i = 0; i < job.count; ++i) {
    const float gradient = job.gradient[i] * job.gradient_scale;
    const float first = job.first_moment[i] = Flushed(job.beta1 * job.first_moment[i] + job.rest1 * gradient);
    const float second = job.beta2 * job.second_moment[i] + job.rest2 * gradient * gradient;
    job.second_moment[i] = Flushed(second);
    job.weights[i] = job.weights[i] * job.decay -
                     job.step * first / (__builtin_sqrtf(second) * job.inverse_correction + job.epsilon);
  }
}

void Sgd(const UpdateJob& update) {
  const UpdateJob job = update;
  EI_VECTORIZE
  for (size_t i = 0; i < job.count; ++i) {
    float velocity = job.gradient[i] * job.gradient_scale + job.decay * job.weights[i];
    if (job.first_moment != nullptr)
      velocity = job.first_moment[i] = Flushed(velocity + job.beta1 * job.first_moment[i]);
    job.weights[i] -= job.step * velocity;
  }
}

constexpr size_t kDepthwisePixels = sizeof(void*) == 4 ? 4 : 8;  // ARMv7 has too few registers for more addresses.

}  // namespace

extern const BackwardLoops kBackwardLoops = {
    .copy_vectors = CopyVectors,
    .add_rows = AddRows,
    .transpose = Transpose<Square>,
    .depthwise = [](const TapsJob& job, const float* weights, const float* bias,
                    float* y) { Depthwise<kDepthwisePixels>(job, 0, weights, bias, y); },
    .depthwise_weights = [](const TapsJob& job, float* weights,
                            const float* y) { DepthwiseWeights<kDepthwisePixels>(job, 0, weights, y); },
    .max_pool_gradient = MaxPoolGradient,
    .average_pool_gradient = AveragePoolGradient,
    .normalize = Normalize,
    .norm_sums = NormSums,
    .norm_gradient = NormGradient,
    .slope = FindSlope,
    .dropout = Dropout,
    .sum_of_squares = SumOfSquares,
    .adamw = AdamW,
    .sgd = Sgd,
};

}  // namespace edgeinfer::EI_INSTRUCTION_SET
