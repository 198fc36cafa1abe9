#pragma once

#include "base/file.h"
#include "base/tensor.h"

namespace edgeinfer {

inline constexpr int64_t kMostPixels = 100'000'000;

bool IsPng(ByteSpan bytes);

// uint8 [height, width, 3], whatever the file's palette, depth or grey. Alpha is dropped.
Tensor DecodePng(ByteSpan bytes);

}  // namespace edgeinfer
