// Netpbm's PBM, PGM and PPM formats, binary and plain.
#pragma once

#include "base/file.h"
#include "base/tensor.h"

namespace edgeinfer {

bool IsPnm(ByteSpan bytes);

// RGB pixels of the file's first picture.
Tensor DecodePnm(ByteSpan bytes);

}  // namespace edgeinfer
