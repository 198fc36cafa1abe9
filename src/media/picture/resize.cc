// Resizes as Pillow does, since that is what most models were trained with.
//   1. For each axis, list the source pixels and fixed-point weights of every result pixel.
//   2. Resize each row when it is first needed, and round it to levels. Only the last few are kept.
//   3. Make each row of the result as a weighted sum of those.
// Both steps work on vectors of four sums: a pixel's channels in the first, and neighbouring levels in the second.
#include "media/picture/resize.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>
#include <utility>
#include <vector>

#include "base/checked.h"

namespace edgeinfer {
namespace {

// Weights sum to 1 << kWeightBits, which leaves room in 32 bits for 8-bit levels, a sign and overshoot.
constexpr int kWeightBits = 22;
constexpr int32_t kHalfLevel = 1 << (kWeightBits - 1);

double Sinc(double x) { return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x); }

// How far a filter reaches, in pixels. The enumerators are in that order.
double Reach(Filter filter) { return static_cast<double>(filter); }

double WeightAt(Filter filter, double distance) {
  constexpr double kLeastWeight = 1e-9;  // A lone pixel at the edge of a triangle still counts.
  const double x = std::abs(distance);
  if (filter == Filter::kNearest || x >= Reach(filter)) return kLeastWeight;
  if (filter == Filter::kBilinear) return 1 - x;
  if (filter == Filter::kLanczos) return Sinc(x) * Sinc(x / 3);
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : ((-0.5 * x + 2.5) * x - 4) * x + 2;  // Catmull-Rom.
}

struct Interval {
  double start;
  double end;
};

// The source pixels of each result pixel, along one axis.
class Taps {
 public:
  Taps(Interval part, Interval bounds, int64_t source_size, int64_t size, Filter filter) {
    const int64_t lowest = std::clamp(static_cast<int64_t>(std::floor(bounds.start)), int64_t{0}, source_size - 1);
    const int64_t limit = std::clamp(static_cast<int64_t>(std::ceil(bounds.end)), lowest + 1, source_size);
    const double step = (part.end - part.start) / static_cast<double>(size);
    const double widening = std::max(step, 1.0);
    const double radius = Reach(filter) * widening;
    double walked = part.start + step / 2;  // Pillow adds up its steps, and the rounding decides a tie for the nearest.
    for (int64_t position = 0; position < size; ++position, walked += step) {
      const double centre = part.start + (static_cast<double>(position) + 0.5) * step;
      const auto nearest = static_cast<int64_t>(walked);
      const int64_t first =
          std::clamp<int64_t>(radius > 0 ? std::llround(centre - radius) : nearest, lowest, limit - 1);
      const int64_t last = std::clamp<int64_t>(radius > 0 ? std::llround(centre + radius) : 0, first + 1, limit);
      const auto weight = [&](int64_t i) {
        return WeightAt(filter, (static_cast<double>(i) + 0.5 - centre) / widening);
      };
      double total = 0;
      for (int64_t i = first; i < last; ++i) total += weight(i);
      // Rounding the running sum keeps the total exact, however many weights there are.
      double sum = 0;
      int32_t given = 0;
      for (int64_t i = first; i < last; ++i) {
        sum += weight(i);
        given += weights_.emplace_back(static_cast<int32_t>(std::lround(sum / total * (1 << kWeightBits))) - given);
      }
      most_ = std::max(most_, static_cast<size_t>(last - first));
      firsts_.push_back(static_cast<size_t>(first));
      offsets_.push_back(weights_.size());
    }
  }

  size_t size() const { return firsts_.size(); }
  size_t first(size_t position) const { return firsts_[position]; }
  std::span<const int32_t> weights(size_t position) const {
    return std::span(weights_).subspan(offsets_[position], offsets_[position + 1] - offsets_[position]);
  }
  size_t end() const { return firsts_.back() + weights(size() - 1).size(); }
  std::span<const size_t> firsts() const { return firsts_; }
  size_t most() const { return most_; }

 private:
  std::vector<size_t> firsts_;
  std::vector<size_t> offsets_ = {0};
  std::vector<int32_t> weights_;
  size_t most_ = 0;
};

constexpr size_t kLanes = 4;
constexpr size_t kBlock = 16;  // Levels of a row.
constexpr size_t kTapsAtOnce = 4;

// x86-64 is only sure to have a vector product for floats, and 32-bit ARM for integers, which 16-bit levels overflow.
#ifdef __ARM_NEON
using SumOfBytes = int32_t;
#else
using SumOfBytes = float;
#endif

// Only a filter with negative weights overshoots.
template <typename Level, typename Sum, bool kOvershoots>
class Resizer {
 public:
  Resizer(const Tensor& pixels, const Taps& across, const Taps& down)
      : pixels_(pixels),
        across_(across),
        down_(down),
        channels_(static_cast<size_t>(pixels.dim(2))),
        stride_(across.size() * channels_),
        across_taps_(RoundUp(across.most(), kTapsAtOnce)),
        across_weights_(across.size() * across_taps_),
        row_length_(RoundUp(stride_ + kLanes, kBlock)),
        source_count_((across.end() - across.first(0)) * channels_),
        source_row_(source_count_ + across_taps_ * channels_ + kLanes),
        kept_rows_(down.most() * row_length_),
        sums_(row_length_) {
    for (size_t x = 0; x < across.size(); ++x) {
      for (size_t k = 0; k < across.weights(x).size(); ++k)
        across_weights_[x * across_taps_ + k].lanes += AsSum(across.weights(x)[k]);
    }
  }

  void WriteTo(Level* target) {
    std::vector<const Sum*> rows(down_.most());
    std::vector<Weight> weights(down_.most());
    for (size_t y = 0, next_row = 0; y < down_.size(); ++y, target += stride_) {
      const size_t first = down_.first(y);
      const size_t taps = down_.weights(y).size();
      for (next_row = std::max(next_row, first); next_row < first + taps; ++next_row) ResizeRow(next_row);
      for (size_t k = 0; k < taps; ++k) {
        rows[k] = KeptRow(first + k);
        weights[k].lanes = Sums{} + AsSum(down_.weights(y)[k]);
      }
      for (size_t i = 0; i < stride_; i += kBlock) {
        Sums sums[kBlock / kLanes] = {};
        for (size_t k = 0; k < taps; ++k) {
#pragma GCC unroll 4
          for (size_t v = 0; v < kBlock / kLanes; ++v) sums[v] += Load(rows[k] + i + v * kLanes) * weights[k].lanes;
        }
#pragma GCC unroll 4
        for (size_t v = 0; v < kBlock / kLanes; ++v) StoreLevels(sums[v], &sums_[i + v * kLanes]);
      }
      Convert(sums_.data(), stride_, target);
    }
  }

 private:
  using Sums __attribute__((vector_size(kLanes * sizeof(Sum)))) = Sum;
  using Integers __attribute__((vector_size(kLanes * sizeof(int32_t)))) = int32_t;
  // A template argument would lose the attribute.
  struct Weight {
    Sums lanes;
  };

  static Sum AsSum(int32_t weight) {
    return std::is_integral_v<Sum> ? static_cast<Sum>(weight) : static_cast<Sum>(weight) / (1 << kWeightBits);
  }

  static Sums Load(const Sum* levels) {
    Sums loaded;
    std::memcpy(&loaded, levels, sizeof loaded);
    return loaded;
  }

  // Rounds to the nearest level.
  static void StoreLevels(Sums sums, Sum* target) {
    sums += AsSum(kHalfLevel);
    if constexpr (std::is_integral_v<Sum>) {
      sums >>= kWeightBits;
    } else {
      sums = __builtin_convertvector(__builtin_convertvector(sums, Integers), Sums);
    }
    if constexpr (kOvershoots) {
      const Sums black = {};
      const Sums white = black + std::numeric_limits<Level>::max();
      sums = sums > black ? sums : black;
      sums = sums < white ? sums : white;
    }
    std::memcpy(target, &sums, sizeof sums);
  }

  // Blocks of a fixed size are vectorized at any level of optimization.
  template <typename From, typename To>
  static void Convert(const From* __restrict from, size_t count, To* __restrict to) {
    for (; count >= kBlock; count -= kBlock, from += kBlock, to += kBlock) {
      for (size_t i = 0; i < kBlock; ++i) to[i] = static_cast<To>(static_cast<int32_t>(from[i]));
    }
    std::transform(from, from + count, to, [](From level) { return static_cast<To>(level); });
  }

  Sum* KeptRow(size_t y) { return &kept_rows_[y % down_.most() * row_length_]; }

  // Of three channels, the fourth sum is overwritten by the next pixel.
  void ResizeRow(size_t y) {
    const size_t left = across_.first(0);
    Convert(pixels_.data<Level>() + (y * static_cast<size_t>(pixels_.dim(1)) + left) * channels_, source_count_,
            source_row_.data());
    Sum* target = KeptRow(y);
    const size_t channels = channels_;
    const size_t taps = across_taps_;
    const Weight* weight = across_weights_.data();
    const Sum* source = source_row_.data();
    const auto sum_taps = [&](const Sum* levels) {
      const Weight* own = std::exchange(weight, weight + kTapsAtOnce);
      Sums sums = Load(levels) * own[0].lanes;
#pragma GCC unroll 4
      for (size_t k = 1; k < kTapsAtOnce; ++k) sums += Load(levels + k * channels) * own[k].lanes;
      return sums;
    };
    for (const size_t first : across_.firsts()) {
      const Sum* levels = source + (first - left) * channels;
      Sums sums = sum_taps(levels);
      for (size_t done = kTapsAtOnce; done < taps; done += kTapsAtOnce) sums += sum_taps(levels + done * channels);
      StoreLevels(sums, std::exchange(target, target + channels));
    }
  }

  const Tensor& pixels_;
  const Taps& across_;
  const Taps& down_;
  size_t channels_;
  size_t stride_;
  size_t across_taps_;  // The same for every pixel, with weights of 0 to make them up.
  std::vector<Weight> across_weights_;
  size_t row_length_;
  size_t source_count_;
  std::vector<Sum> source_row_;
  std::vector<Sum> kept_rows_;
  std::vector<Sum> sums_;
};

}  // namespace

Tensor ResizePixels(const Tensor& pixels, const ResizeRequest& request) {
  const auto& [part, bounds, width, height, filter] = request;
  const bool whole =
      part.width() == static_cast<double>(pixels.dim(1)) && part.height() == static_cast<double>(pixels.dim(0));
  if (whole && width == pixels.dim(1) && height == pixels.dim(0)) return pixels;
  Tensor result = NewPixels(width, height, pixels.dim(2), pixels.dtype());
  const Taps across({part.left, part.right}, {bounds.left, bounds.right}, pixels.dim(1), width, filter);
  const Taps down({part.top, part.bottom}, {bounds.top, bounds.bottom}, pixels.dim(0), height, filter);
  if (pixels.dtype() != DType::kUint8) {
    Resizer<uint16_t, float, true>(pixels, across, down).WriteTo(result.data<uint16_t>());
  } else if (Reach(filter) > 1) {
    Resizer<uint8_t, SumOfBytes, true>(pixels, across, down).WriteTo(result.data<uint8_t>());
  } else {
    Resizer<uint8_t, SumOfBytes, false>(pixels, across, down).WriteTo(result.data<uint8_t>());
  }
  return result;
}

}  // namespace edgeinfer
