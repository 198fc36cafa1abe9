// The line that `run --json` prints for an inference. Its keys are frozen.
#pragma once

#include "media/text/json.h"
#include "pipeline/answers/results.h"

namespace edgeinfer {

// `name_files` adds the file of each item.
Json::Members ResultsAsJson(const RunResults& results, bool name_files);

Json ElementAsJson(const Tensor& tensor, int64_t i);

}  // namespace edgeinfer
