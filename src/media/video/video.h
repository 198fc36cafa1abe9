// One frame after another, from a file or a pipe.
#pragma once

#include <memory>
#include <optional>

#include "media/byte_stream.h"
#include "media/picture/pixels.h"
#include "media/video/raw_frame.h"

namespace edgeinfer {

// A picture that is decoded when it is needed, at the size that is needed.
using LazyPicture = std::function<Picture(const Shrinkage&)>;

class Video {
 public:
  virtual ~Video() = default;
  // Empty at the end. Fails if the stream is cut within a frame.
  virtual LazyPicture NextFrame() = 0;
};

// The stream must outlive each of these.
std::unique_ptr<Video> OpenRawVideo(ByteStream& stream, const FrameFormat& format);

// YUV4MPEG2, with 8-bit samples.
bool IsY4m(ByteSpan start);
std::unique_ptr<Video> OpenY4m(ByteStream& stream);

// JPEG files back to back, or as the parts of an HTTP reply. It reads ahead as far as the start of a second frame.
bool IsMjpeg(ByteStream& stream);
std::unique_ptr<Video> OpenMjpeg(ByteStream& stream);

}  // namespace edgeinfer
