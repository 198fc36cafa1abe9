#pragma once

#include "base/file.h"
#include "base/tensor.h"

namespace edgeinfer {

bool IsWebp(ByteSpan bytes);

// Upright pixels, with alpha if the file has it. An animation is refused.
Tensor DecodeWebp(ByteSpan bytes);

}  // namespace edgeinfer
