// Frames without a header, as cameras and ffmpeg write them.
#pragma once

#include "base/file.h"
#include "base/tensor.h"

namespace edgeinfer {

// The first four are planar. kMjpeg is only for asking a camera.
enum class PixelFormat { kYuv420, kYuv422, kYuv444, kGrey, kNv12, kYuyv, kRgb, kBgr, kRgba, kBgra, kMjpeg };

// kBySize is BT.709 from 1280 columns or 720 rows on and BT.601 below, as video players assume.
enum class ColourMatrix { kBt601, kBt709, kBySize };

struct FrameFormat {
  PixelFormat pixels = PixelFormat::kRgb;
  int64_t width = 0;
  int64_t height = 0;
  bool video_range = false;  // Luma runs from 16 to 235, and not from 0 to 255.
  ColourMatrix matrix = ColourMatrix::kBt601;
  int64_t stride = 0;  // The bytes from one row to the next, in the first plane. 0 where rows have no padding.
};

// Fails on a size or a stride that no frame can have.
int64_t FrameBytes(const FrameFormat& format);

// RGB pixels, with alpha if the frame has any that means something. The last row need not be padded.
Tensor DecodeFrame(ByteSpan bytes, const FrameFormat& format);

}  // namespace edgeinfer
