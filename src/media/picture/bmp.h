#pragma once

#include "base/file.h"
#include "base/tensor.h"

namespace edgeinfer {

bool IsBmp(ByteSpan bytes);

// RGB pixels, from 1 to 32 bits each, with or without run-length coding. Alpha is dropped.
Tensor DecodeBmp(ByteSpan bytes);

}  // namespace edgeinfer
