#include "media/picture/resize.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace edgeinfer {
namespace {

// Weights sum to 1 << kWeightBits, which leaves room for 8-bit levels in 32 bits.
constexpr int kWeightBits = 22;
constexpr uint32_t kHalf = 1U << (kWeightBits - 1);

// The source pixels of each result pixel, along one axis.
class Filter {
 public:
  Filter(double start, double end, int64_t source_size, int64_t size) {
    const int64_t lowest = std::clamp(static_cast<int64_t>(std::floor(start)), int64_t{0}, source_size - 1);
    const int64_t limit = std::clamp(static_cast<int64_t>(std::ceil(end)), lowest + 1, source_size);
    const double step = (end - start) / static_cast<double>(size);
    const double radius = std::max(step, 1.0);
    for (int64_t position = 0; position < size; ++position) {
      const double centre = start + (static_cast<double>(position) + 0.5) * step;
      const int64_t first = std::clamp<int64_t>(std::llround(centre - radius), lowest, limit - 1);
      const int64_t last = std::clamp<int64_t>(std::llround(centre + radius), first + 1, limit);
      const auto weight = [&](int64_t i) {
        return std::max(1e-9, 1 - std::abs(static_cast<double>(i) + 0.5 - centre) / radius);
      };
      double total = 0;
      for (int64_t i = first; i < last; ++i) total += weight(i);
      // Rounding the running sum keeps the total exact, however many weights there are.
      double sum = 0;
      uint32_t given = 0;
      for (int64_t i = first; i < last; ++i) {
        sum += weight(i);
        given += weights_.emplace_back(static_cast<uint32_t>(std::lround(sum / total * (1 << kWeightBits))) - given);
      }
      firsts_.push_back(static_cast<size_t>(first));
      offsets_.push_back(weights_.size());
    }
  }

  size_t size() const { return firsts_.size(); }
  size_t first(size_t position) const { return firsts_[position]; }
  std::span<const uint32_t> weights(size_t position) const {
    return std::span(weights_).subspan(offsets_[position], offsets_[position + 1] - offsets_[position]);
  }
  size_t end() const { return firsts_.back() + weights(size() - 1).size(); }

 private:
  std::vector<size_t> firsts_;
  std::vector<size_t> offsets_ = {0};
  std::vector<uint32_t> weights_;
};

void ResizeRow(const uint8_t* source, const Filter& filter, uint8_t* target) {
  for (size_t x = 0; x < filter.size(); ++x) {
    const uint8_t* pixel = source + filter.first(x) * 3;
    uint32_t sums[3] = {kHalf, kHalf, kHalf};
    for (const uint32_t weight : filter.weights(x)) {
      sums[0] += weight * *pixel++;
      sums[1] += weight * *pixel++;
      sums[2] += weight * *pixel++;
    }
    for (const uint32_t sum : sums) *target++ = static_cast<uint8_t>(sum >> kWeightBits);
  }
}

}  // namespace

Tensor ResizePixels(const Tensor& pixels, const Rectangle& part, int64_t width, int64_t height) {
  const bool whole =
      part.width() == static_cast<double>(pixels.dim(1)) && part.height() == static_cast<double>(pixels.dim(0));
  if (whole && width == pixels.dim(1) && height == pixels.dim(0)) return pixels;
  Tensor result = NewPixels(width, height);
  const Filter across(part.left, part.right, pixels.dim(1), width);
  const Filter down(part.top, part.bottom, pixels.dim(0), height);
  const auto source_stride = static_cast<size_t>(pixels.dim(1)) * 3;
  const size_t stride = across.size() * 3;

  Tensor narrowed(DType::kUint8, {static_cast<int64_t>(down.end() - down.first(0)), width, 3});
  for (size_t y = down.first(0); y < down.end(); ++y)
    ResizeRow(pixels.data<uint8_t>() + y * source_stride, across,
              narrowed.data<uint8_t>() + (y - down.first(0)) * stride);

  std::vector<uint32_t> sums;
  auto* target = result.data<uint8_t>();
  for (size_t y = 0; y < down.size(); ++y) {
    sums.assign(stride, kHalf);
    const uint8_t* level = narrowed.data<uint8_t>() + (down.first(y) - down.first(0)) * stride;
    for (const uint32_t weight : down.weights(y)) {
      for (uint32_t& sum : sums) sum += weight * *level++;
    }
    for (const uint32_t sum : sums) *target++ = static_cast<uint8_t>(sum >> kWeightBits);
  }
  return result;
}

}  // namespace edgeinfer
