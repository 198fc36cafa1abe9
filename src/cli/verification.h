// Runs a model and its optimized form, and compares their outputs.
#pragma once

#include <string>
#include <vector>

#include "cli/options.h"

namespace edgeinfer {

// Returns what to tell the user: that the two agree, or why that could not be checked. Fails if they disagree.
// `inputs`, for the original, may be null: then they come from the command line, or are seeded.
std::string Verify(const ModelSource& original, const ModelSource& optimized, const Options& options,
                   const std::vector<Tensor>* inputs);

}  // namespace edgeinfer
