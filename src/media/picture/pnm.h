// Netpbm's PBM, PGM and PPM formats, binary and plain. stb_image reads neither PBM nor the plain forms, and does not
// scale levels to a stated maximum.
#pragma once

#include "base/file.h"
#include "base/tensor.h"

namespace edgeinfer {

bool IsPnm(ByteSpan bytes);

// RGB pixels, of 16 bits if the file has more than 8.
Tensor DecodePnm(ByteSpan bytes);

}  // namespace edgeinfer
