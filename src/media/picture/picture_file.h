// JPEG, PNG, WebP, BMP and PNM files, recognized by their content.
#pragma once

#include "base/file.h"
#include "media/picture/pixels.h"

namespace edgeinfer {

bool IsPicture(ByteSpan bytes);

Picture DecodePicture(ByteSpan bytes, const Shrinkage& shrinkage = {});

}  // namespace edgeinfer
