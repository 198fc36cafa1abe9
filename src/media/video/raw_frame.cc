#include "media/video/raw_frame.h"

#include <libyuv/convert_argb.h>
#include <libyuv/convert_from_argb.h>
#include <libyuv/planar_functions.h>

#include <algorithm>
#include <vector>

#include "media/byte_order.h"
#include "media/picture/pixels.h"

namespace edgeinfer {
namespace {

int64_t ChromaWidth(const FrameFormat& format) {
  if (format.pixels == PixelFormat::kGrey) return 0;
  return format.pixels == PixelFormat::kYuv444 ? format.width : (format.width + 1) / 2;
}

int64_t ChromaBytes(const FrameFormat& format) {
  return ChromaWidth(format) * (format.pixels == PixelFormat::kYuv420 ? (format.height + 1) / 2 : format.height);
}

const libyuv::YuvConstants* ColourMatrix(const FrameFormat& format) {
  if (!format.video_range) return &libyuv::kYuvJPEGConstants;
  return format.width >= 1280 || format.height >= 720 ? &libyuv::kYuvH709Constants : &libyuv::kYuvI601Constants;
}

// libyuv converts every kind of planes to four bytes a pixel, so each row goes through that. Its "RAW" is red first.
void PlanesToRgb(const uint8_t* luma, const FrameFormat& format, uint8_t* rgb) {
  const auto width = static_cast<int>(format.width);
  const libyuv::YuvConstants* matrix = ColourMatrix(format);
  const auto to_argb = format.pixels == PixelFormat::kYuv444 ? libyuv::I444ToARGBMatrix : libyuv::I422ToARGBMatrix;
  const uint8_t* chroma = luma + format.width * format.height;
  std::vector<uint8_t> argb(4 * static_cast<size_t>(width));
  for (int64_t row = 0; row < format.height; ++row, luma += width, rgb += 3 * width) {
    const uint8_t* u = chroma + (format.pixels == PixelFormat::kYuv420 ? row / 2 : row) * ChromaWidth(format);
    format.pixels == PixelFormat::kGrey
        ? libyuv::I400ToARGBMatrix(luma, 0, argb.data(), 0, matrix, width, 1)
        : to_argb(luma, 0, u, 0, u + ChromaBytes(format), 0, argb.data(), 0, matrix, width, 1);
    libyuv::ARGBToRAW(argb.data(), 0, rgb, 0, width, 1);
  }
}

}  // namespace

int64_t FrameBytes(const FrameFormat& format) {
  CheckPictureSize(format.width, format.height);
  const int64_t area = format.width * format.height;
  const bool packed = format.pixels == PixelFormat::kRgb || format.pixels == PixelFormat::kBgr;
  return packed ? 3 * area : area + 2 * ChromaBytes(format);
}

Tensor DecodeFrame(ByteSpan bytes, const FrameFormat& format) {
  const auto* frame =
      reinterpret_cast<const uint8_t*>(Slice(bytes, 0, static_cast<uint64_t>(FrameBytes(format))).data());
  Tensor pixels = NewPixels(format.width, format.height);
  auto* rgb = pixels.data<uint8_t>();
  if (format.pixels == PixelFormat::kRgb) {
    std::copy_n(frame, pixels.count(), rgb);
  } else if (format.pixels == PixelFormat::kBgr) {
    libyuv::RAWToRGB24(frame, 0, rgb, 0, static_cast<int>(format.width * format.height), 1);
  } else {
    PlanesToRgb(frame, format, rgb);
  }
  return pixels;
}

}  // namespace edgeinfer
