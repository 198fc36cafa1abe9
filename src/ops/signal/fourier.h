#pragma once

#include <complex>
#include <memory>
#include <span>
#include <vector>

namespace edgeinfer {

// A fast Fourier transform of any length, in n log n steps. It keeps its plan and buffers, so a run does not allocate.
class Fourier {
 public:
  using Complex = std::complex<double>;

  // Returns the input to fill, as zeros. With `is_real`, its imaginary parts must stay so.
  std::span<Complex> Start(int64_t length, bool inverse, bool is_real);
  // An inverse is not divided by the length.
  std::span<const Complex> Transform();

 private:
  struct Plan;
  void TransformReal();
  void TransformByChirp();

  std::shared_ptr<Plan> plan_;
  std::vector<Complex> input_;
  std::vector<Complex> output_;
};

}  // namespace edgeinfer
