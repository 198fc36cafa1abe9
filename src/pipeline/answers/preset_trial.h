#pragma once

#include "pipeline/inputs/feed.h"

namespace edgeinfer {

// What a classifier answers with each preset of --normalize, as lines for the error. Empty for any other model.
std::string TryPresets(const UnknownNormalization& unknown, Feed& feed, Session& session, const Recipe& recipe,
                       const PipelineOptions& options);

}  // namespace edgeinfer
