#pragma once

#include "media/picture/pixels.h"

namespace edgeinfer {

// Resizes a part of a picture with a triangle filter, which is widened when shrinking so that every pixel counts.
// Pixels outside the part do not. The result is that of Pillow's crop() and bilinear resize(), to within one level.
Tensor ResizePixels(const Tensor& pixels, const Rectangle& part, int64_t width, int64_t height);

}  // namespace edgeinfer
