// KISS FFT takes any length, but its time grows with each prime factor. A length with a large one goes by Bluestein's
// method instead: since 2jk = j^2 + k^2 - (k - j)^2, the transform is a convolution with a chirp, of any longer length.
#include "ops/signal/fourier.h"

#include <bit>
#include <kissfft.hh>
#include <numbers>

#include "base/checked.h"
#include "base/memory.h"

namespace edgeinfer {
namespace {

bool HasLargeFactor(size_t length) {
  constexpr size_t kLargestQuickFactor = 31;
  for (size_t factor = 2; factor <= kLargestQuickFactor; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length > 1;
}

}  // namespace

struct Fourier::Plan {
  enum Method { kDirect, kHalved, kChirp };

  Plan(size_t size, bool backwards, bool real)
      : length(size),
        inverse(backwards),
        is_real(real),
        method(HasLargeFactor(length)       ? kChirp
               : is_real && length % 2 == 0 ? kHalved
                                            : kDirect),
        points(method == kChirp    ? std::bit_ceil(2 * length - 1)
               : method == kHalved ? length / 2
                                   : length),
        fft(points, inverse && method != kChirp) {
    if (method != kChirp) return;
    first.resize(points);
    second.resize(points);
    response.resize(points);
    for (size_t k = 0; k < length; ++k) {
      const auto turn = static_cast<double>(uint64_t{k} * k % (2 * uint64_t{length})) / static_cast<double>(length);
      chirp.push_back(std::polar(1.0, (inverse ? turn : -turn) * std::numbers::pi));
      first[k] = first[(points - k) % points] = std::conj(chirp[k]) / static_cast<double>(points);
    }
    fft.transform(first.data(), response.data());
  }

  size_t length;
  bool inverse;
  bool is_real;
  Method method;
  size_t points;
  kissfft<double> fft;
  std::vector<Complex> chirp;
  std::vector<Complex> response;
  std::vector<Complex> first;
  std::vector<Complex> second;
};

std::span<Fourier::Complex> Fourier::Start(int64_t length, bool inverse, bool is_real) {
  constexpr int64_t kMostBytesPerPoint = 20 * sizeof(Complex);
  const size_t size = ToSize(length);
  if (!plan_ || plan_->length != size || plan_->inverse != inverse || plan_->is_real != is_real) {
    RequireMachineCanHold(static_cast<int64_t>(ToSize(CheckedMul(length, kMostBytesPerPoint))));
    plan_ = std::make_shared<Plan>(size, inverse, is_real);
  }
  input_.assign(size, 0);
  output_.resize(size);
  return input_;
}

std::span<const Fourier::Complex> Fourier::Transform() {
  if (plan_->method == Plan::kDirect) plan_->fft.transform(input_.data(), output_.data());
  if (plan_->method == Plan::kHalved) TransformReal();
  if (plan_->method == Plan::kChirp) TransformByChirp();
  return output_;
}

// The library gives the lower half, with the middle bin in the imaginary part of the first.
void Fourier::TransformReal() {
  const size_t half = plan_->points;
  for (size_t k = 0; k < half; ++k) input_[k] = {input_[2 * k].real(), input_[2 * k + 1].real()};
  plan_->fft.transform_real(reinterpret_cast<const double*>(input_.data()), output_.data());
  output_[half] = output_[0].imag();
  output_[0] = output_[0].real();
  for (size_t k = 1; k < half; ++k) output_[2 * half - k] = std::conj(output_[k]);
}

// The transform back is the forward one between two conjugations.
void Fourier::TransformByChirp() {
  Plan& plan = *plan_;
  for (size_t k = 0; k < plan.points; ++k) plan.first[k] = k < plan.length ? input_[k] * plan.chirp[k] : 0;
  plan.fft.transform(plan.first.data(), plan.second.data());
  for (size_t k = 0; k < plan.points; ++k) plan.first[k] = std::conj(plan.second[k] * plan.response[k]);
  plan.fft.transform(plan.first.data(), plan.second.data());
  for (size_t k = 0; k < plan.length; ++k) output_[k] = std::conj(plan.second[k]) * plan.chirp[k];
}

}  // namespace edgeinfer
