#pragma once

#include <string_view>
#include <vector>

#include "transforms/pass.h"

namespace edgeinfer {

// Writes the operators that ONNX Runtime's tools leave in models as standard ones. It is not optional: a run has
// no other kernels for them, and a saved model must not hold them.
extern const Pass kStandardizeOperators;

// False if the pass above certainly has nothing to do with `node`.
bool MayBeContrib(const Node& node);

// The qualified names of the operators that it knows.
std::vector<std::string_view> ContribOperators();

}  // namespace edgeinfer
