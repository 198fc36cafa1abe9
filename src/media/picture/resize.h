#pragma once

#include "media/picture/pixels.h"

namespace edgeinfer {

enum class Filter { kNearest, kBilinear, kBicubic, kLanczos };

struct ResizeRequest {
  Rectangle part;    // What the result shows.
  Rectangle bounds;  // The pixels that the filter may read. It contains `part`.
  int64_t width;
  int64_t height;
  Filter filter = Filter::kBilinear;
};

// The filter is widened when shrinking, so that every pixel counts. The result is that of Pillow's crop(bounds) and
// resize(box=part), to within one level.
Tensor ResizePixels(const Tensor& pixels, const ResizeRequest& request);

}  // namespace edgeinfer
