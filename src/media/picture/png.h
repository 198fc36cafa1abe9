#pragma once

#include "base/file.h"
#include "base/tensor.h"

namespace edgeinfer {

bool IsPng(ByteSpan bytes);

// Upright pixels, with alpha and 16 bits if the file has them.
Tensor DecodePng(ByteSpan bytes);

std::string EncodePng(const Tensor& pixels);

}  // namespace edgeinfer
