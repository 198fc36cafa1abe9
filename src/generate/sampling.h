// Chooses the next token from its scores.
#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <utility>
#include <vector>

namespace edgeinfer {

// They apply in this order, as in Hugging Face's transformers.
struct SamplingOptions {
  float repetition_penalty = 1;  // Divides the positive scores of earlier tokens, and multiplies the negative ones.
  float temperature = 0;         // 0 takes the best token.
  int64_t top_k = 0;             // Keeps this many tokens; 0 keeps all.
  float top_p = 1;               // Keeps the fewest tokens that have this share of what is left.
  uint64_t seed = 0;
};

class Sampler {
 public:
  // Fails on options that are out of range.
  explicit Sampler(const SamplingOptions& options = {});

  // It changes `scores`. Fails if they hold NaN, or nothing but infinities.
  int32_t Choose(std::span<float> scores, std::span<const int32_t> earlier);

 private:
  void Penalize(std::span<float> scores, std::span<const int32_t> earlier);
  int32_t Draw(std::span<const float> scores, float best);

  SamplingOptions options_;
  std::mt19937_64 engine_;
  std::vector<bool> penalized_;
  std::vector<std::pair<float, int32_t>> candidates_;
};

}  // namespace edgeinfer
