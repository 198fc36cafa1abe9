// What `run` and `bench` feed a model when they are given no input.
#pragma once

#include <string>
#include <vector>

#include "runtime/run_bounds.h"

namespace edgeinfer {

struct StandInInputs {
  std::vector<Tensor> tensors;
  std::string note;  // Tells the user what was chosen. Empty if the model needs no input.
};

// Seeded values, in the smallest sizes that run.
StandInInputs MakeStandInInputs(const Session& session, const RunBounds& bounds);

}  // namespace edgeinfer
