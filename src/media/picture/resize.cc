// Resizes as Pillow does, since that is what most models were trained with.
//   1. For each axis, list the source pixels and fixed-point weights of every result pixel.
//   2. Resize the rows that are needed, and round them to levels.
//   3. Resize the columns of that.
#include "media/picture/resize.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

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

 private:
  std::vector<size_t> firsts_;
  std::vector<size_t> offsets_ = {0};
  std::vector<int32_t> weights_;
};

template <typename Level>
using WeightedSum = std::conditional_t<sizeof(Level) == 1, int32_t, int64_t>;

template <typename Level>
Level ToLevel(WeightedSum<Level> sum) {
  return static_cast<Level>(std::clamp<WeightedSum<Level>>(sum >> kWeightBits, 0, std::numeric_limits<Level>::max()));
}

template <typename Level, size_t kChannels>
void ResizeRow(const Level* row, const Taps& taps, Level* target) {
  for (size_t x = 0; x < taps.size(); ++x) {
    const Level* level = row + taps.first(x) * kChannels;
    WeightedSum<Level> sums[kChannels] = {};
    for (const WeightedSum<Level> weight : taps.weights(x)) {
#pragma GCC unroll 4
      for (size_t c = 0; c < kChannels; ++c) sums[c] += weight * *level++;
    }
    for (const WeightedSum<Level> sum : sums) *target++ = ToLevel<Level>(sum + kHalfLevel);
  }
}

template <typename Level>
void ResizeLevels(const Tensor& pixels, const Taps& across, const Taps& down, Tensor& result) {
  const auto pixels_stride = static_cast<size_t>(pixels.dim(1) * pixels.dim(2));
  const auto stride = static_cast<size_t>(result.dim(1) * result.dim(2));
  const size_t top = down.first(0);
  Tensor narrowed(pixels.dtype(), {static_cast<int64_t>(down.end() - top), result.dim(1), result.dim(2)});
  const auto resize_row = HasAlpha(pixels) ? ResizeRow<Level, 4> : ResizeRow<Level, 3>;
  for (size_t y = top; y < down.end(); ++y)
    resize_row(pixels.data<Level>() + y * pixels_stride, across, narrowed.data<Level>() + (y - top) * stride);

  std::vector<WeightedSum<Level>> sums;
  auto* target = result.data<Level>();
  for (size_t y = 0; y < down.size(); ++y) {
    sums.assign(stride, kHalfLevel);
    const Level* level = narrowed.data<Level>() + (down.first(y) - top) * stride;
    for (const WeightedSum<Level> weight : down.weights(y)) {
      for (WeightedSum<Level>& sum : sums) sum += weight * *level++;
    }
    for (const WeightedSum<Level> sum : sums) *target++ = ToLevel<Level>(sum);
  }
}

}  // namespace

Tensor ResizePixels(const Tensor& pixels, const ResizeRequest& request) {
  const auto& [part, bounds, width, height, filter] = request;
  const bool whole =
      part.width() == static_cast<double>(pixels.dim(1)) && part.height() == static_cast<double>(pixels.dim(0));
  if (whole && width == pixels.dim(1) && height == pixels.dim(0)) return pixels;
  Tensor result = NewPixels(width, height, pixels.dim(2), pixels.dtype());
  const Taps across({part.left, part.right}, {bounds.left, bounds.right}, pixels.dim(1), width, filter);
  const Taps down({part.top, part.bottom}, {bounds.top, bounds.bottom}, pixels.dim(0), height, filter);
  (pixels.dtype() == DType::kUint8 ? ResizeLevels<uint8_t> : ResizeLevels<uint16_t>)(pixels, across, down, result);
  return result;
}

}  // namespace edgeinfer
