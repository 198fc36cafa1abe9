// A flag that would have no effect is refused, since its user expects one. A stored recipe is not checked: it may serve
// several kinds of input.
#pragma once

#include "pipeline/answers/answers.h"

namespace edgeinfer {

// Both throw UsageError.
void RequireInputFlagsApply(const PipelineOptions& options, const InputContents& contents);
void RequireAnswerFlagsApply(const Recipe& flags, const Answers& answers);

}  // namespace edgeinfer
