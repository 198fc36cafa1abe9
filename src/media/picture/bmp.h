#pragma once

#include "base/file.h"
#include "base/tensor.h"

namespace edgeinfer {

bool IsBmp(ByteSpan bytes);

// From 1 to 32 bits a pixel, with or without run-length coding.
Tensor DecodeBmp(ByteSpan bytes);

}  // namespace edgeinfer
