#include "media/picture/pixels.h"

namespace edgeinfer {

void CheckPictureSize(int64_t width, int64_t height) {
  Require(width > 0 && height > 0, "a picture cannot have {}x{} pixels", width, height);
  Require(width <= kMostPixels / height, "{}x{} pixels are over the limit of {} million; scale it down first", width,
          height, kMostPixels / 1'000'000);
}

Tensor NewPixels(int64_t width, int64_t height) {
  CheckPictureSize(width, height);
  return {DType::kUint8, {height, width, 3}};
}

Picture AtFullSize(const Tensor& pixels) {
  return {pixels,
          pixels.dim(1),
          pixels.dim(0),
          {0, 0, static_cast<double>(pixels.dim(1)), static_cast<double>(pixels.dim(0))}};
}

}  // namespace edgeinfer
