#include "base/checked.h"
#include "base/parse.h"
#include "media/text/text_file.h"
#include "media/video/video.h"

namespace edgeinfer {
namespace {

// Without its line end.
std::string TakeY4mLine(ByteStream& stream) {
  constexpr size_t kLongestLine = 4096;
  for (size_t least = 1;;) {
    const std::string_view text = AsText(stream.Peek(least));
    if (const size_t end = text.find('\n'); end != std::string_view::npos)
      return stream.Skip(end + 1), std::string(text.substr(0, end));
    Require(text.size() >= least && text.size() < kLongestLine,
            "it is a damaged Y4M file: a frame's header has no end");
    least = text.size() + 1;
  }
}

PixelFormat Y4mPixelFormat(std::string_view name) {
  if (name == "420" || name == "420jpeg" || name == "420mpeg2" || name == "420paldv") return PixelFormat::kYuv420;
  if (name == "422") return PixelFormat::kYuv422;
  if (name == "444") return PixelFormat::kYuv444;
  Require(name == "mono", "its frames are {}, which edgeinfer does not read; convert it with ffmpeg -pix_fmt yuv420p",
          Quoted(name));
  return PixelFormat::kGrey;
}

class UncompressedVideo : public StreamedVideo {
 public:
  UncompressedVideo(std::unique_ptr<ByteStream> stream, const FrameFormat& format, bool is_y4m)
      : StreamedVideo(std::move(stream)), format_(format), frame_bytes_(ToSize(FrameBytes(format))), is_y4m_(is_y4m) {}

  std::optional<Frame> NextFrame() override {
    if (stream_->Peek(1).empty()) return std::nullopt;
    if (is_y4m_) Require(TakeY4mLine(*stream_).starts_with("FRAME"), "it is a damaged Y4M file at frame {}", frames_);
    const ByteSpan bytes = stream_->Peek(frame_bytes_);
    Require(bytes.size() >= frame_bytes_, "it ends {} bytes into frame {}, which needs {}; it was cut short{}",
            bytes.size(), frames_, frame_bytes_, is_y4m_ ? "" : ", or --raw names the wrong size");
    stream_->Skip(frame_bytes_);
    return Frame{frames_++, LazyRawFrame(bytes.first(frame_bytes_), format_)};
  }

 private:
  FrameFormat format_;
  size_t frame_bytes_;
  bool is_y4m_;
};

}  // namespace

LazyPicture LazyRawFrame(ByteSpan bytes, const FrameFormat& format) {
  return [frame = std::make_shared<std::string>(AsText(bytes)), format](const Shrinkage& /*shrinkage*/) {
    return AtFullSize(DecodeFrame(AsBytes(*frame), format));
  };
}

std::unique_ptr<Video> OpenRawVideo(std::unique_ptr<ByteStream> stream, const FrameFormat& format) {
  Require(format.pixels != PixelFormat::kMjpeg,
          "--raw mjpeg chooses a camera's format; a stream of MJPEG needs no --raw");
  return std::make_unique<UncompressedVideo>(std::move(stream), format, /*is_y4m=*/false);
}

bool IsY4m(ByteSpan start) { return AsText(start).starts_with("YUV4MPEG2 "); }

std::unique_ptr<Video> OpenY4m(std::unique_ptr<ByteStream> stream) {
  FrameFormat format{.pixels = PixelFormat::kYuv420, .video_range = true, .matrix = ColourMatrix::kBySize};
  const std::string header = TakeY4mLine(*stream);
  for (const std::string_view field : Split(header, ' ')) {
    if (field.starts_with('W')) format.width = ParseNumber<int64_t>(field.substr(1)).value_or(0);
    if (field.starts_with('H')) format.height = ParseNumber<int64_t>(field.substr(1)).value_or(0);
    if (field.starts_with('C')) format.pixels = Y4mPixelFormat(field.substr(1));
    if (field == "XCOLORRANGE=FULL") format.video_range = false;
  }
  if (!format.video_range) format.matrix = ColourMatrix::kBt601;  // Such video comes from JPEG.
  return std::make_unique<UncompressedVideo>(std::move(stream), format, /*is_y4m=*/true);
}

}  // namespace edgeinfer
