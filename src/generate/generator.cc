#include "generate/generator.h"

#include <algorithm>

namespace edgeinfer {
namespace {

int64_t ChooseContext(int64_t wanted, int64_t known, const ModelSource& source) {
  Require(wanted >= 0, "{}: the context {} is negative", source.name(), wanted);
  Require(known == 0 || wanted <= known, "{}: it was made for a context of {} tokens, so it cannot have {}",
          source.name(), known, wanted);
  return wanted > 0 ? wanted : known > 0 ? known : kDefaultContext;
}

// Of the scores, as the file declares it.
std::optional<int64_t> VocabularyOf(const Session& session) {
  const auto& shape = session.outputs()[0].shape;
  return shape && !shape->empty() ? shape->back().size : std::nullopt;
}

}  // namespace

Generator::Generator(const ModelSource& source, const SessionOptions& options, int64_t context)
    : settings_(ReadModelSettings(source.path())),
      context_(ChooseContext(context, settings_.context, source)),
      decoder_(LoadDecoderModel(source, settings_, options), context_, settings_.context > 0, options.threads) {}

void Generator::Start(std::span<const int32_t> prompt, const GenerationOptions& options) {
  const auto check = [&] {
    Require(!prompt.empty(), "the prompt is empty; give it at least the token that starts a text");
    Require(std::ssize(prompt) <= context_, "the prompt has {} tokens, but the context holds {}; shorten it",
            prompt.size(), context_);
    Require(options.max_new_tokens >= 0, "max_new_tokens is negative");
    const int64_t vocabulary = VocabularyOf(decoder_.session()).value_or(INT32_MAX);
    for (const int32_t token : prompt) {
      Require(token >= 0 && token < vocabulary,
              "the token {} is not in its vocabulary of {}; use the model's own tokenizer", token, vocabulary);
    }
    return Sampler(options.sampling);
  };
  sampler_ = InContext([&] { return decoder_.session().source().name(); }, check);
  tokens_.assign(prompt.begin(), prompt.end());
  stop_tokens_ = options.stop_tokens.value_or(settings_.stop_tokens);
  tokens_left_ = options.max_new_tokens;
  reused_tokens_ = decoder_.Reusable(tokens_);
}

std::optional<int32_t> Generator::Next(Cancellation* cancellation) {
  if (tokens_left_ == 0) return std::nullopt;
  const auto name = [&] { return decoder_.session().source().name(); };
  if (std::ssize(tokens_) > context_)
    Fail("{}: the context of {} tokens is full; start again with a shorter prompt", name(), context_);
  const std::span<float> scores = decoder_.Score(tokens_, cancellation);
  const int32_t token = InContext(name, [&] { return sampler_.Choose(scores, tokens_); });
  if (std::ranges::count(stop_tokens_, token) > 0) {
    tokens_left_ = 0;
    return std::nullopt;
  }
  tokens_.push_back(token);
  --tokens_left_;
  return token;
}

}  // namespace edgeinfer
