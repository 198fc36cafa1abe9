#pragma once

#include "base/file.h"
#include "base/tensor.h"

namespace edgeinfer {

bool IsPng(ByteSpan bytes);

// Upright RGB pixels, whatever the file's palette, depth or grey. Alpha is dropped.
Tensor DecodePng(ByteSpan bytes);

std::string EncodePng(const Tensor& pixels);

}  // namespace edgeinfer
