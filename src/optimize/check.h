// What `edgeinfer check` finds, which is also what every model must pass before it is saved.
#pragma once

#include "graph/model.h"
#include "ops/validator.h"
#include "transforms/config.h"

namespace edgeinfer {

// Reads, validates and, if this build can run it, plans the model. It lists faults, and does not fail.
Diagnosis CheckModel(const std::string& path, const TransformConfig& config);

// Fails if CheckModel() would list a problem. Operators that this build lacks are none.
void RequireNoProblems(Model model);

}  // namespace edgeinfer
