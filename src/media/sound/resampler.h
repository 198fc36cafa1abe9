#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace edgeinfer {

// Changes the rate of a stream with SpeexDSP's windowed sinc filter, without delaying it. The result does not depend on
// how the stream is cut into pieces. Equal rates copy.
class Resampler {
 public:
  Resampler(int64_t from_rate, int64_t to_rate);

  // Appends to `output` every sample that can be worked out so far.
  void Push(std::span<const float> input, std::vector<float>& output);
  // Appends the rest, as though silence followed.
  void Finish(std::vector<float>& output);

 private:
  int64_t from_rate_;
  int64_t to_rate_;
  std::shared_ptr<void> speex_;  // Null for equal rates.
};

}  // namespace edgeinfer
