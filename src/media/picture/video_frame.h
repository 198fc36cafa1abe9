// Frames without a header, as cameras and ffmpeg write them.
#pragma once

#include "base/file.h"
#include "base/tensor.h"

namespace edgeinfer {

enum class PixelFormat { kYuv420, kRgb, kBgr, kGrey };

struct FrameFormat {
  PixelFormat pixels = PixelFormat::kRgb;
  int64_t width = 0;
  int64_t height = 0;
};

int64_t FrameBytes(const FrameFormat& format);

// RGB pixels. YUV has video's limited range, with the colours of BT.709 from 1280 columns or 720 rows on, and of BT.601
// below that.
Tensor DecodeFrame(ByteSpan bytes, const FrameFormat& format);

}  // namespace edgeinfer
