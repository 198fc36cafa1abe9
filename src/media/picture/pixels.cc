#include "media/picture/pixels.h"

#include <limits>

namespace edgeinfer {
namespace {

template <typename Level>
void CompositeOnWhite(const Tensor& pixels, Tensor& result) {
  constexpr uint32_t kWhite = std::numeric_limits<Level>::max();
  const auto* rgba = pixels.data<Level>();
  auto* rgb = result.data<Level>();
  for (int64_t i = 0; i < result.count(); i += 3, rgba += 4) {
    for (size_t c = 0; c < 3; ++c)
      *rgb++ = static_cast<Level>(kWhite - ((kWhite - rgba[c]) * rgba[3] + kWhite / 2) / kWhite);
  }
}

}  // namespace

void CheckPictureSize(int64_t width, int64_t height) {
  Require(width > 0 && height > 0, "a picture cannot have {}x{} pixels", width, height);
  Require(width <= kMostPixels / height, "{}x{} pixels are over the limit of {} million; scale it down first", width,
          height, kMostPixels / 1'000'000);
}

Tensor NewPixels(int64_t width, int64_t height, int64_t channels, DType dtype) {
  CheckPictureSize(width, height);
  return {dtype, {height, width, channels}};
}

Tensor WithoutAlpha(const Tensor& pixels) {
  if (!HasAlpha(pixels)) return pixels;
  Tensor result = NewPixels(pixels.dim(1), pixels.dim(0), 3, pixels.dtype());
  (pixels.dtype() == DType::kUint8 ? CompositeOnWhite<uint8_t> : CompositeOnWhite<uint16_t>)(pixels, result);
  return result;
}

Tensor WithEightBits(const Tensor& pixels) {
  if (pixels.dtype() == DType::kUint8) return pixels;
  Tensor result(DType::kUint8, pixels.shape());
  for (int64_t i = 0; i < pixels.count(); ++i)
    result.data<uint8_t>()[i] = static_cast<uint8_t>((pixels.data<uint16_t>()[i] + 128) / 257);
  return result;
}

Picture AtFullSize(const Tensor& pixels) {
  return {pixels,
          pixels.dim(1),
          pixels.dim(0),
          {0, 0, static_cast<double>(pixels.dim(1)), static_cast<double>(pixels.dim(0))}};
}

}  // namespace edgeinfer
