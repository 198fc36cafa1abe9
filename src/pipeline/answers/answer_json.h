// The line that `run --json` prints for an inference. Its keys are frozen.
#pragma once

#include "base/json.h"
#include "pipeline/answers/answers.h"

namespace edgeinfer {

// `name_files` adds the file of each item.
Json::Members AnswersAsJson(const Answers& answers, bool name_files);

}  // namespace edgeinfer
