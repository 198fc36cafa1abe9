// Runs a language model on a sequence that grows, and keeps its cache.
#pragma once

#include <span>
#include <vector>

#include "generate/decoder_model.h"

namespace edgeinfer {

class Decoder {
 public:
  // `context` limits the sequence. `context_is_known` says that the model was made for that many tokens.
  Decoder(DecoderModel model, int64_t context, bool context_is_known, int threads);

  Session& session() { return session_; }
  const Session& session() const { return session_; }
  bool has_cache_in_place() const { return model_.in_place.has_value(); }

  // For an input that is neither a token, a mask, a position nor a cache. It empties the cache.
  void SetInput(std::string_view name, const Tensor& value);

  // The scores of the token that follows `tokens`, which last until the next call. Only what the cache does not hold
  // yet is computed. A failure empties the cache.
  std::span<float> Score(std::span<const int32_t> tokens, Cancellation* cancellation);
  // How many of these the cache could give.
  size_t Reusable(std::span<const int32_t> tokens) const;

 private:
  const Tensor& RunPiece(std::span<const int32_t> piece, Cancellation* cancellation);
  void StartCaches();
  void GrowCaches(int64_t needed);
  void SetTokenInputs(std::span<const int32_t> piece);
  template <typename Element>
  void Fill(std::optional<size_t> input, int64_t count, const Element& element);

  DecoderModel model_;
  const DecoderInterface& interface_ = model_.interface;
  Session session_;
  int64_t context_;
  // The graph sees a sequence as long as the capacity, padded on the left, so that its shapes stay the same.
  bool pads_left_;
  int64_t capacity_ = 0;
  std::vector<Tensor> inputs_;
  std::vector<int32_t> cached_;
  Tensor scores_;
};

}  // namespace edgeinfer
