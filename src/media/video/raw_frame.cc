#include "media/video/raw_frame.h"

#include <libyuv/convert_argb.h>
#include <libyuv/convert_from_argb.h>
#include <libyuv/planar_functions.h>

#include <algorithm>
#include <vector>

#include "base/checked.h"
#include "media/picture/pixels.h"

namespace edgeinfer {
namespace {

// In bytes. NV12 has one plane of chroma, in which U and V alternate.
struct FramePlanes {
  explicit FramePlanes(const FrameFormat& format) {
    constexpr int64_t kMostPadding = 65536;
    CheckPictureSize(format.width, format.height);
    const PixelFormat pixels = format.pixels;
    row_bytes = pixels == PixelFormat::kYuyv                                   ? 4 * CeilDiv<int64_t>(format.width, 2)
                : pixels == PixelFormat::kRgba || pixels == PixelFormat::kBgra ? 4 * format.width
                : pixels == PixelFormat::kRgb || pixels == PixelFormat::kBgr   ? 3 * format.width
                                                                               : format.width;
    stride = format.stride == 0 ? row_bytes : format.stride;
    Require(stride >= row_bytes && stride <= row_bytes + kMostPadding,
            "a stride of {} bytes does not suit rows of {} bytes", stride, row_bytes);
    const int64_t half = CeilDiv<int64_t>(stride, 2);
    if (pixels == PixelFormat::kYuv420 || pixels == PixelFormat::kYuv422) chroma_stride = half;
    if (pixels == PixelFormat::kYuv444) chroma_stride = stride;
    if (pixels == PixelFormat::kNv12) chroma_stride = 2 * half;
    rows_per_chroma_row = pixels == PixelFormat::kYuv420 || pixels == PixelFormat::kNv12 ? 2 : 1;
    chroma_bytes = chroma_stride * CeilDiv(format.height, rows_per_chroma_row);
    frame_bytes = stride * format.height + (pixels == PixelFormat::kNv12 ? 1 : 2) * chroma_bytes;
  }

  int64_t row_bytes;
  int64_t stride;
  int64_t chroma_stride = 0;
  int64_t rows_per_chroma_row;
  int64_t chroma_bytes;
  int64_t frame_bytes;
};

const libyuv::YuvConstants* ConstantsFor(const FrameFormat& format) {
  const bool high_definition = format.width >= 1280 || format.height >= 720;
  if (format.matrix == ColourMatrix::kBt709 || (format.matrix == ColourMatrix::kBySize && high_definition))
    return format.video_range ? &libyuv::kYuvH709Constants : &libyuv::kYuvF709Constants;
  return format.video_range ? &libyuv::kYuvI601Constants : &libyuv::kYuvJPEGConstants;
}

// libyuv converts every kind of YUV to four bytes a pixel, so each row goes through that. Its "RAW" is red first.
void YuvToRgb(const uint8_t* frame, const FrameFormat& format, const FramePlanes& planes, uint8_t* rgb) {
  const auto width = static_cast<int>(format.width);
  const libyuv::YuvConstants* matrix = ConstantsFor(format);
  std::vector<uint8_t> argb_row(4 * static_cast<size_t>(width));
  std::vector<uint8_t> unpacked(format.pixels == PixelFormat::kYuyv ? 3 * static_cast<size_t>(width) : 0);
  uint8_t* argb = argb_row.data();
  for (int64_t row = 0; row < format.height; ++row, rgb += 3 * width) {
    const uint8_t* y = frame + row * planes.stride;
    const uint8_t* u = frame + format.height * planes.stride + row / planes.rows_per_chroma_row * planes.chroma_stride;
    if (format.pixels == PixelFormat::kYuyv) {
      uint8_t* plane = unpacked.data();
      libyuv::YUY2ToI422(y, 0, plane, 0, plane + width, 0, plane + 2 * width, 0, width, 1);
      libyuv::I422ToARGBMatrix(plane, 0, plane + width, 0, plane + 2 * width, 0, argb, 0, matrix, width, 1);
    } else if (format.pixels == PixelFormat::kNv12) {
      libyuv::NV12ToARGBMatrix(y, 0, u, 0, argb, 0, matrix, width, 1);
    } else if (format.pixels == PixelFormat::kGrey) {
      libyuv::I400ToARGBMatrix(y, 0, argb, 0, matrix, width, 1);
    } else {
      const auto to_argb = format.pixels == PixelFormat::kYuv444 ? libyuv::I444ToARGBMatrix : libyuv::I422ToARGBMatrix;
      to_argb(y, 0, u, 0, u + planes.chroma_bytes, 0, argb, 0, matrix, width, 1);
    }
    libyuv::ARGBToRAW(argb, 0, rgb, 0, width, 1);
  }
}

// Cameras fill the fourth byte with 255 or with 0 throughout.
bool HoldsAlpha(const uint8_t* frame, int stride, int width, int height) {
  std::vector<uint8_t> row(static_cast<size_t>(width));
  const std::vector<uint8_t> filler(row.size(), frame[3] == 0 ? 0 : 255);
  for (int y = 0; y < height; ++y, frame += stride) {
    libyuv::ARGBExtractAlpha(frame, 0, row.data(), 0, width, 1);
    if (row != filler) return true;
  }
  return false;
}

// libyuv's names are backwards: its ARGB lies in memory as blue, green, red, alpha.
Tensor FromFourBytes(const uint8_t* frame, int stride, int width, int height, bool blue_first) {
  const int channels = HoldsAlpha(frame, stride, width, height) ? 4 : 3;
  Tensor pixels = NewPixels(width, height, channels);
  const auto convert = channels == 4 ? (blue_first ? libyuv::ARGBToABGR : libyuv::ARGBCopy)
                                     : (blue_first ? libyuv::ARGBToRAW : libyuv::ARGBToRGB24);
  convert(frame, stride, pixels.data<uint8_t>(), channels * width, width, height);
  return pixels;
}

}  // namespace

int64_t FrameBytes(const FrameFormat& format) { return FramePlanes(format).frame_bytes; }

Tensor DecodeFrame(ByteSpan bytes, const FrameFormat& format) {
  const FramePlanes planes(format);
  const int64_t needed = planes.frame_bytes - (planes.chroma_bytes == 0 ? planes.stride - planes.row_bytes : 0);
  Require(std::ssize(bytes) >= needed, "one frame has {} bytes, but there are only {}", needed, bytes.size());
  const auto* frame = reinterpret_cast<const uint8_t*>(bytes.data());
  const auto stride = static_cast<int>(planes.stride);
  const auto width = static_cast<int>(format.width);
  const auto height = static_cast<int>(format.height);
  if (format.pixels == PixelFormat::kRgba || format.pixels == PixelFormat::kBgra)
    return FromFourBytes(frame, stride, width, height, format.pixels == PixelFormat::kBgra);
  Tensor pixels = NewPixels(format.width, format.height);
  auto* rgb = pixels.data<uint8_t>();
  if (format.pixels == PixelFormat::kRgb) {
    libyuv::CopyPlane(frame, stride, rgb, 3 * width, 3 * width, height);
  } else if (format.pixels == PixelFormat::kBgr) {
    libyuv::RAWToRGB24(frame, stride, rgb, 3 * width, width, height);
  } else {
    YuvToRgb(frame, format, planes, rgb);
  }
  return pixels;
}

}  // namespace edgeinfer
