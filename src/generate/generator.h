// The token loop. It works on token numbers, and knows nothing of text.
#pragma once

#include <optional>

#include "generate/decoder.h"
#include "generate/sampling.h"

namespace edgeinfer {

// For a model whose configuration files do not give its context.
inline constexpr int64_t kDefaultContext = 2048;

struct GenerationOptions {
  int64_t max_new_tokens = INT64_MAX;
  std::optional<std::vector<int32_t>> stop_tokens;  // By default, those of the model's configuration files.
  SamplingOptions sampling;
};

// For one caller at a time. Every error names the model's file, and leaves the generator usable.
class Generator {
 public:
  // `context` is the longest sequence; 0 takes it from the model's configuration files.
  explicit Generator(const ModelSource& source, const SessionOptions& options = {}, int64_t context = 0);

  Decoder& decoder() { return decoder_; }
  int64_t context() const { return context_; }

  // Begins an answer, and computes nothing yet. As far as `prompt` starts like the last sequence, the cache is reused.
  void Start(std::span<const int32_t> prompt, const GenerationOptions& options);
  // How many tokens of that prompt came from the cache.
  size_t reused_tokens() const { return reused_tokens_; }

  // Nothing at a stop token, and after `max_new_tokens`. Fails if the context is full. After a cancelled call, the
  // next one goes on with the same answer.
  std::optional<int32_t> Next(Cancellation* cancellation = nullptr);

 private:
  ModelSettings settings_;
  int64_t context_;
  Decoder decoder_;

  std::vector<int32_t> tokens_;
  std::vector<int32_t> stop_tokens_;
  int64_t tokens_left_ = 0;
  size_t reused_tokens_ = 0;
  Sampler sampler_;
};

}  // namespace edgeinfer
