#pragma once

#include <cstdint>

#include "transforms/gradients/builder.h"
#include "transforms/gradients/training_graph.h"

namespace edgeinfer::gradients {

struct LossTerms {
  Term loss;
  Term scores;  // What it compares with the target.
  int64_t class_axis = 1;
};

// `target` is flat.
LossTerms AddLoss(LossKind kind, Term output, Term target);

}  // namespace edgeinfer::gradients
