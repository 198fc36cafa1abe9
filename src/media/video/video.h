// One frame after another, from a file, a pipe or a camera.
#pragma once

#include <memory>
#include <optional>

#include "media/byte_stream.h"
#include "media/picture/pixels.h"
#include "media/video/raw_frame.h"

namespace edgeinfer {

// A picture that is decoded when it is needed, at the size that is needed.
using LazyPicture = std::function<Picture(const Shrinkage&)>;

struct Frame {
  int64_t number;       // In the stream, from 0. A camera skips the numbers of frames that it lost.
  LazyPicture picture;  // It fails if the frame is damaged.
};

class Video {
 public:
  virtual ~Video() = default;
  // Empty at the end. Fails if the stream is cut within a frame.
  virtual std::optional<Frame> NextFrame() = 0;
  // It may never end.
  virtual bool is_live() const = 0;
  // From another thread: makes a NextFrame() that waits throw StreamStopped.
  virtual void Abandon() = 0;
};

class StreamedVideo : public Video {
 public:
  explicit StreamedVideo(std::unique_ptr<ByteStream> stream) : stream_(std::move(stream)) {}
  bool is_live() const override { return stream_->is_live(); }
  void Abandon() override { stream_->Abandon(); }

 protected:
  std::unique_ptr<ByteStream> stream_;
  int64_t frames_ = 0;
};

// These copy the bytes.
LazyPicture LazyRawFrame(ByteSpan bytes, const FrameFormat& format);
LazyPicture LazyJpegFrame(ByteSpan bytes);

std::unique_ptr<Video> OpenRawVideo(std::unique_ptr<ByteStream> stream, const FrameFormat& format);

// YUV4MPEG2, with 8-bit samples.
bool IsY4m(ByteSpan start);
std::unique_ptr<Video> OpenY4m(std::unique_ptr<ByteStream> stream);

// JPEG files back to back, or as the parts of an HTTP reply. It reads ahead as far as the start of a second frame.
bool IsMjpeg(ByteStream& stream);
std::unique_ptr<Video> OpenMjpeg(std::unique_ptr<ByteStream> stream);

}  // namespace edgeinfer
