// Frames without a header, as cameras and ffmpeg write them.
#pragma once

#include "base/file.h"
#include "base/tensor.h"

namespace edgeinfer {

enum class PixelFormat { kYuv420, kYuv422, kYuv444, kGrey, kRgb, kBgr };

struct FrameFormat {
  PixelFormat pixels = PixelFormat::kRgb;
  int64_t width = 0;
  int64_t height = 0;
  // Luma runs from 16 to 235, and the colours are BT.709's from 1280 columns or 720 rows on and BT.601's below, as
  // video players assume. Otherwise it is the full range with BT.601's colours, as in JPEG.
  bool video_range = false;
};

int64_t FrameBytes(const FrameFormat& format);

// RGB pixels.
Tensor DecodeFrame(ByteSpan bytes, const FrameFormat& format);

}  // namespace edgeinfer
