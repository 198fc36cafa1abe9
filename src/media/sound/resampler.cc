#include "media/sound/resampler.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace edgeinfer {
namespace {

constexpr int kZeroCrossings = 32;
constexpr int kEntriesPerCrossing = 256;
// The filter's slope then ends just where aliasing would begin.
constexpr double kPassedShare = 0.92;

// One side of a sinc under a Blackman window.
std::vector<float> HalfKernel() {
  std::vector<float> kernel = {1};
  for (int i = 1; i <= kZeroCrossings * kEntriesPerCrossing; ++i) {
    const double x = std::numbers::pi * i / kEntriesPerCrossing;
    const double window = 0.42 + 0.5 * std::cos(x / kZeroCrossings) + 0.08 * std::cos(2 * x / kZeroCrossings);
    kernel.push_back(static_cast<float>(window * std::sin(x) / x));
  }
  return kernel;
}

}  // namespace

Resampler::Resampler(int64_t from_rate, int64_t to_rate)
    : from_rate_(from_rate),
      to_rate_(to_rate),
      cutoff_(kPassedShare * std::min(1.0, static_cast<double>(to_rate) / static_cast<double>(from_rate))),
      reach_(static_cast<size_t>(std::ceil(kZeroCrossings / cutoff_))) {
  if (from_rate == to_rate) return;
  kernel_ = HalfKernel();
  pending_.resize(reach_);
}

void Resampler::Push(std::span<const float> input, std::vector<float>& output) {
  std::vector<float>& target = from_rate_ == to_rate_ ? output : pending_;
  target.insert(target.end(), input.begin(), input.end());
  Produce(output);
}

void Resampler::Finish(std::vector<float>& output) {
  pending_.resize(pending_.size() + reach_);
  Produce(output);
}

void Resampler::Produce(std::vector<float>& output) {
  const auto entries_per_sample = static_cast<float>(cutoff_ * kEntriesPerCrossing);
  size_t first = 0;
  while (first + 2 * reach_ < pending_.size()) {
    const float fraction = static_cast<float>(phase_) / static_cast<float>(to_rate_);
    float sum = 0;
    for (size_t k = 0; k <= 2 * reach_; ++k) {
      const float place = std::abs(static_cast<float>(k) - static_cast<float>(reach_) - fraction) * entries_per_sample;
      const auto entry = static_cast<size_t>(place);
      if (entry + 1 >= kernel_.size()) continue;
      sum += pending_[first + k] *
             (kernel_[entry] + (place - static_cast<float>(entry)) * (kernel_[entry + 1] - kernel_[entry]));
    }
    output.push_back(sum * static_cast<float>(cutoff_));
    phase_ += from_rate_;
    first += static_cast<size_t>(phase_ / to_rate_);
    phase_ %= to_rate_;
  }
  pending_.erase(pending_.begin(), pending_.begin() + static_cast<ptrdiff_t>(first));
}

}  // namespace edgeinfer
