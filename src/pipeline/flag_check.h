// A flag that would have no effect is refused, since its user expects one. A stored recipe is not checked: it may serve
// several kinds of input.
#pragma once

#include "pipeline/answers/answers.h"

namespace edgeinfer {

// Each throws UsageError.
void RequireStreamFlagsApply(const PipelineOptions& options, const Feed& feed);
void RequireInputFlagsApply(const PipelineOptions& options, const InputContents& contents);
void RequireAnswerFlagsApply(const PipelineOptions& options, const Answers& answers);

}  // namespace edgeinfer
