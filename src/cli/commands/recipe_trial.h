#pragma once

#include "cli/options.h"

namespace edgeinfer {

// Fails if the flags that are about to be stored do not suit the model's inputs and outputs. It runs the model on
// seeded values, and says nothing of the outputs if it cannot.
void TryRecipe(const ModelSource& source, const Options& options);

}  // namespace edgeinfer
