#include "generate/sampling.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace edgeinfer {

Sampler::Sampler(const SamplingOptions& options) : options_(options), engine_(options.seed) {
  Require(options.temperature >= 0 && std::isfinite(options.temperature),
          "the temperature must be 0 or more, but is {}", options.temperature);
  Require(options.top_k >= 0, "top_k must be 0 or more, but is {}", options.top_k);
  Require(options.top_p > 0 && options.top_p <= 1, "top_p must be above 0 and at most 1, but is {}", options.top_p);
  Require(options.repetition_penalty > 0 && std::isfinite(options.repetition_penalty),
          "the repetition penalty must be above 0, but is {}", options.repetition_penalty);
}

int32_t Sampler::Choose(std::span<float> scores, std::span<const int32_t> earlier) {
  if (options_.repetition_penalty != 1) Penalize(scores, earlier);
  size_t best = 0;
  float top = -HUGE_VALF;
  for (size_t token = 0; token < scores.size() && !std::isnan(top); ++token) {
    if (!(scores[token] <= top)) top = scores[best = token];
  }
  Require(std::isfinite(top), "its scores are {}, so no token can be chosen; the model is damaged, or overflows", top);
  return options_.temperature == 0 ? static_cast<int32_t>(best) : Draw(scores, top);
}

void Sampler::Penalize(std::span<float> scores, std::span<const int32_t> earlier) {
  penalized_.assign(scores.size(), false);
  for (const int32_t token : earlier) {
    const auto i = static_cast<size_t>(token);
    if (i >= scores.size() || penalized_[i]) continue;
    penalized_[i] = true;
    scores[i] = scores[i] > 0 ? scores[i] / options_.repetition_penalty : scores[i] * options_.repetition_penalty;
  }
}

int32_t Sampler::Draw(std::span<const float> scores, float best) {
  candidates_.clear();
  for (size_t token = 0; token < scores.size(); ++token)
    candidates_.emplace_back(scores[token], static_cast<int32_t>(token));
  // Ties go to the lower token, so that the order does not depend on the library's algorithms.
  const auto is_better = [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first > b.first : a.second < b.second;
  };
  if (options_.top_k > 0 && options_.top_k < std::ssize(candidates_)) {
    std::ranges::partial_sort(candidates_, candidates_.begin() + static_cast<ptrdiff_t>(options_.top_k), is_better);
    candidates_.resize(static_cast<size_t>(options_.top_k));
  }
  double total = 0;
  for (auto& [weight, token] : candidates_) {
    weight = std::exp((weight - best) / options_.temperature);
    total += weight;
  }
  if (options_.top_p < 1) {
    // Tokens below this weight cannot together make up what is cut off, so none is kept, and they need no sorting.
    const double least = (1 - options_.top_p) * total / static_cast<double>(candidates_.size());
    std::erase_if(candidates_, [&](const auto& candidate) { return candidate.first < least; });
    std::ranges::sort(candidates_, is_better);
    const double wanted = options_.top_p * total;
    size_t kept = 0;
    for (total = 0; kept < candidates_.size() && total < wanted; ++kept) total += candidates_[kept].first;
    candidates_.resize(kept);
  }
  constexpr int kUnusedBits = 11;  // A double has 53.
  double left = static_cast<double>(engine_() >> kUnusedBits) * 0x1p-53 * total;
  int32_t chosen = 0;
  for (const auto& [weight, token] : candidates_) {
    if (weight > 0) chosen = token;
    if ((left -= weight) < 0) break;
  }
  return chosen;
}

}  // namespace edgeinfer
