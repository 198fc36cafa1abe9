#include "media/video/raw_frame.h"

#include <libyuv/convert_argb.h>
#include <libyuv/convert_from_argb.h>
#include <libyuv/planar_functions.h>

#include <algorithm>
#include <vector>

#include "base/checked.h"
#include "media/byte_order.h"
#include "media/picture/pixels.h"

namespace edgeinfer {
namespace {

// In bytes. NV12 has one plane of chroma, in which U and V alternate.
struct FramePlanes {
  explicit FramePlanes(const FrameFormat& format) {
    constexpr int64_t kMostPadding = 65536;
    CheckPictureSize(format.width, format.height);
    const PixelFormat pixels = format.pixels;
    const int64_t row_bytes = pixels == PixelFormat::kYuyv ? 4 * CeilDiv<int64_t>(format.width, 2)
                              : pixels == PixelFormat::kRgb || pixels == PixelFormat::kBgr ? 3 * format.width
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

}  // namespace

int64_t FrameBytes(const FrameFormat& format) { return FramePlanes(format).frame_bytes; }

Tensor DecodeFrame(ByteSpan bytes, const FrameFormat& format) {
  const FramePlanes planes(format);
  const auto* frame =
      reinterpret_cast<const uint8_t*>(Slice(bytes, 0, static_cast<uint64_t>(planes.frame_bytes)).data());
  Tensor pixels = NewPixels(format.width, format.height);
  auto* rgb = pixels.data<uint8_t>();
  const auto stride = static_cast<int>(planes.stride);
  const auto width = static_cast<int>(format.width);
  const auto height = static_cast<int>(format.height);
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
