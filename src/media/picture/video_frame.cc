#include "media/picture/video_frame.h"

#include <algorithm>

#include "media/byte_order.h"
#include "media/picture/pixels.h"

namespace edgeinfer {
namespace {

constexpr int kFractionBits = 14;

constexpr int Fixed(double value) { return (static_cast<int>(value * (2 << kFractionBits)) + 1) / 2; }

struct ChromaWeights {
  // From the shares of red and blue in luma. Chroma spans 224 levels.
  constexpr ChromaWeights(double red, double blue)
      : v_in_red(Fixed(2 * (1 - red) * 255 / 224)),
        u_in_green(Fixed(2 * (1 - blue) * blue / (1 - red - blue) * 255 / 224)),
        v_in_green(Fixed(2 * (1 - red) * red / (1 - red - blue) * 255 / 224)),
        u_in_blue(Fixed(2 * (1 - blue) * 255 / 224)) {}

  int v_in_red;
  int u_in_green;
  int v_in_green;
  int u_in_blue;
};

uint8_t Level(int fixed) { return static_cast<uint8_t>(std::clamp(fixed >> kFractionBits, 0, 255)); }

void YuvToRgb(const uint8_t* luma, size_t width, size_t height, uint8_t* rgb) {
  const ChromaWeights weights =
      width >= 1280 || height >= 720 ? ChromaWeights(0.2126, 0.0722) : ChromaWeights(0.299, 0.114);
  const size_t chroma_width = (width + 1) / 2;
  const uint8_t* u_plane = luma + width * height;
  const uint8_t* v_plane = u_plane + chroma_width * ((height + 1) / 2);
  for (size_t row = 0; row < height; ++row) {
    for (size_t column = 0; column < width; ++column) {
      const int y = (*luma++ - 16) * Fixed(255.0 / 219) + Fixed(0.5);
      const int u = u_plane[row / 2 * chroma_width + column / 2] - 128;
      const int v = v_plane[row / 2 * chroma_width + column / 2] - 128;
      *rgb++ = Level(y + weights.v_in_red * v);
      *rgb++ = Level(y - weights.u_in_green * u - weights.v_in_green * v);
      *rgb++ = Level(y + weights.u_in_blue * u);
    }
  }
}

}  // namespace

int64_t FrameBytes(const FrameFormat& format) {
  CheckPictureSize(format.width, format.height);
  const int64_t area = format.width * format.height;
  if (format.pixels == PixelFormat::kYuv420) return area + 2 * ((format.width + 1) / 2) * ((format.height + 1) / 2);
  return format.pixels == PixelFormat::kGrey ? area : 3 * area;
}

Tensor DecodeFrame(ByteSpan bytes, const FrameFormat& format) {
  const auto* source =
      reinterpret_cast<const uint8_t*>(Slice(bytes, 0, static_cast<uint64_t>(FrameBytes(format))).data());
  Tensor pixels = NewPixels(format.width, format.height);
  auto* rgb = pixels.data<uint8_t>();
  const auto count = static_cast<size_t>(pixels.count());
  switch (format.pixels) {
    case PixelFormat::kYuv420:
      YuvToRgb(source, static_cast<size_t>(format.width), static_cast<size_t>(format.height), rgb);
      break;
    case PixelFormat::kRgb:
      std::copy_n(source, count, rgb);
      break;
    case PixelFormat::kBgr:
      for (size_t i = 0; i < count; i += 3) std::reverse_copy(source + i, source + i + 3, rgb + i);
      break;
    case PixelFormat::kGrey:
      for (size_t i = 0; i < count; ++i) rgb[i] = source[i / 3];
      break;
  }
  return pixels;
}

}  // namespace edgeinfer
