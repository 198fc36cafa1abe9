#pragma once

#include <string>

#include "base/file.h"

namespace edgeinfer {

// A well-formed model like `model`, with a few attributes, constants, shapes, types, operators or edges changed,
// mostly to values at the edge of their range. Empty if `model` cannot be read.
std::string MutateGraph(ByteSpan model, unsigned seed);

}  // namespace edgeinfer
