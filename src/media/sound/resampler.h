#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace edgeinfer {

// Changes the rate of a stream with a windowed sinc filter, without delaying it. The result does not depend on how the
// stream is cut into pieces. Equal rates copy.
class Resampler {
 public:
  Resampler(int64_t from_rate, int64_t to_rate);

  // Appends to `output` every sample that can be worked out so far.
  void Push(std::span<const float> input, std::vector<float>& output);
  // Appends the rest, as though silence followed.
  void Finish(std::vector<float>& output);

 private:
  void Produce(std::vector<float>& output);

  int64_t from_rate_;
  int64_t to_rate_;
  double cutoff_;  // As a share of the input's highest frequency.
  size_t reach_;   // The filter takes this many input samples on each side.
  std::vector<float> kernel_;
  // The next output lies phase_ / to_rate_ of a sample after pending_[reach_].
  std::vector<float> pending_;
  int64_t phase_ = 0;
};

}  // namespace edgeinfer
