#pragma once

#include <string>
#include <vector>

#include "cli/options.h"

namespace edgeinfer {

// Optimizes, verifies and saves, for `optimize` and `run --save-optimized`. Returns the report.
std::string SaveOptimized(const ModelSource& source, const Options& options, const std::string& path,
                          const std::vector<Tensor>* inputs);

}  // namespace edgeinfer
