#pragma once

#include "base/file.h"
#include "media/picture/pixels.h"

namespace edgeinfer {

bool IsJpeg(ByteSpan bytes);

// Decodes at a half, a quarter or an eighth where that leaves twice the pixels that will be kept along each side.
Picture DecodeJpeg(ByteSpan bytes, const Shrinkage& shrinkage = {});

// Of 8-bit RGB pixels.
std::string EncodeJpeg(const Tensor& pixels);

}  // namespace edgeinfer
