// A language model, loaded for generating one sequence.
#pragma once

#include <memory>

#include "generate/cache_in_place.h"
#include "generate/model_settings.h"
#include "runtime/session.h"

namespace edgeinfer {

struct DecoderModel {
  std::shared_ptr<const LoadedModel> loaded;
  DecoderInterface interface;
  std::optional<InPlaceCache> in_place;
};

// It has a batch of 1, no outputs but its scores and its caches, and scores only for the last token where it can.
DecoderModel LoadDecoderModel(const ModelSource& source, const ModelSettings& settings, const SessionOptions& options);

// Whether it has a cache, and needs no inputs but tokens. This reads no weights.
bool IsLanguageModel(const ModelSource& source);

}  // namespace edgeinfer
