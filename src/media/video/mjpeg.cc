// Finds where each JPEG frame ends, without decoding it. A segment states its length, so a thumbnail inside one is
// stepped over. In the coded data between segments, a byte 0xff is followed by 0 unless it begins a marker.
#include "media/byte_order.h"
#include "media/picture/jpeg.h"
#include "media/video/video.h"

namespace edgeinfer {
namespace {

constexpr std::string_view kStartOfImage = "\xff\xd8\xff";
constexpr std::string_view kEndOfImage = "\xff\xd9";
constexpr uint32_t kFirstSegmentMarker = 0xc0;
constexpr uint32_t kProgressiveMarker = 0xc2;
constexpr uint32_t kHuffmanMarker = 0xc4;
constexpr uint32_t kScanMarker = 0xda;
constexpr uint32_t kFirstRestartMarker = 0xd0;
constexpr uint32_t kStartMarker = 0xd8;
constexpr uint32_t kEndMarker = 0xd9;
constexpr uint32_t kApp2Marker = 0xe2;
// Between frames lie padding, or the headers of an HTTP part.
constexpr size_t kLongestGap = 65536;

struct JpegExtent {
  size_t bytes = 0;
  // The JPEG files after it are a depth map, a gain map or a preview, as phones add them.
  bool has_companions = false;
};

// The position of `wanted` from `at` on, or npos if the stream or `limit` comes first.
size_t FindAhead(ByteStream& stream, std::string_view wanted, size_t at, size_t limit) {
  while (at <= limit) {
    const std::string_view text = AsText(stream.Peek(at + wanted.size()));
    if (text.size() < at + wanted.size()) break;
    if (const size_t found = text.find(wanted, at); found != std::string_view::npos)
      return found <= limit ? found : std::string_view::npos;
    at = text.size() - wanted.size() + 1;
  }
  return std::string_view::npos;
}

// Of the JPEG file that the stream starts with. One that lacks its end marker ends where the next begins. Empty if the
// stream ends first.
std::optional<JpegExtent> MeasureJpeg(ByteStream& stream) {
  JpegExtent extent;
  bool in_scan = false;
  bool is_progressive = false;
  for (size_t at = 2; (at = FindAhead(stream, "\xff", at, kLargestPipedFile)) != std::string_view::npos;) {
    if (stream.Peek(at + 2).size() < at + 2) break;
    const uint32_t marker = ReadUnsigned(stream.Peek(0), ++at, 1);
    if (marker == kStartMarker) return extent.bytes = at - 1, extent;
    if (marker == kEndMarker) return extent.bytes = at + 1, extent;
    if (marker < kFirstSegmentMarker || marker == 0xff || (marker >= kFirstRestartMarker && marker < kStartMarker))
      continue;
    // Damage in coded data may look like a marker, and its length would swallow the frames that follow.
    if (in_scan && !(is_progressive && (marker == kHuffmanMarker || marker == kScanMarker))) continue;
    in_scan = in_scan || marker == kScanMarker;
    is_progressive = is_progressive || marker == kProgressiveMarker;
    constexpr size_t kLengthAndName = 6;
    const ByteSpan segment = stream.Peek(++at + kLengthAndName);
    if (segment.size() < at + kLengthAndName) break;
    if (marker == kApp2Marker && AsText(segment).substr(at + 2).starts_with("MPF")) extent.has_companions = true;
    at += ReadUnsigned(segment, at, 2, ByteOrder::kBig);
  }
  return std::nullopt;
}

class MjpegVideo : public StreamedVideo {
 public:
  using StreamedVideo::StreamedVideo;

  std::optional<Frame> NextFrame() override {
    const size_t start = FindAhead(*stream_, kStartOfImage, 0, kLongestGap);
    const std::string_view gap = AsText(stream_->Peek(0)).substr(0, std::min(start, kLongestGap));
    // What has the end of a frame, or is too long for a gap, is a frame whose start was damaged.
    if (const size_t end = gap.find(kEndOfImage); end != std::string_view::npos) return Take(end + kEndOfImage.size());
    if (start == std::string_view::npos && gap.size() == kLongestGap) return Take(kLongestGap - kStartOfImage.size());
    if (start == std::string_view::npos && !gap.ends_with(kStartOfImage.substr(0, 2))) return std::nullopt;
    stream_->Skip(std::min(start, gap.size()));
    const std::optional<JpegExtent> extent = MeasureJpeg(*stream_);
    Require(extent.has_value(), "frame {} has no end; the video was cut short", frames_);
    return Take(extent->bytes);
  }

 private:
  Frame Take(size_t size) {
    Frame frame{frames_++, LazyJpegFrame(stream_->Peek(size).first(size))};
    stream_->Skip(size);
    return frame;
  }
};

}  // namespace

LazyPicture LazyJpegFrame(ByteSpan bytes) {
  return [file = std::make_shared<std::string>(AsText(bytes))](const Shrinkage& shrinkage) {
    return DecodeJpeg(AsBytes(*file), shrinkage);
  };
}

bool IsMjpeg(ByteStream& stream) {
  // A program that writes one photo closes its pipe sooner.
  constexpr int kPatienceMilliseconds = 1000;
  const std::string_view start = AsText(stream.Peek(0)).substr(0, kLongestGap);
  if (start.starts_with("--") || start.starts_with("\r\n--")) {
    const size_t frame = FindAhead(stream, kStartOfImage, 0, kLongestGap);
    return frame != std::string_view::npos &&
           AsText(stream.Peek(0)).substr(0, frame).find("image/jpeg") != std::string_view::npos;
  }
  if (!start.starts_with(kStartOfImage)) return false;
  const std::optional<JpegExtent> first = MeasureJpeg(stream);
  if (!first || first->has_companions) return false;
  if (!stream.Arrives(first->bytes + 1, kPatienceMilliseconds)) return true;
  const size_t second = FindAhead(stream, kStartOfImage, first->bytes, first->bytes + kLongestGap);
  // Anything but padding before it makes it part of some camera's own appendix.
  return second != std::string_view::npos &&
         AsText(stream.Peek(0)).find_first_not_of(std::string_view("\0\xff\r\n", 4), first->bytes) > second;
}

std::unique_ptr<Video> OpenMjpeg(std::unique_ptr<ByteStream> stream) {
  return std::make_unique<MjpegVideo>(std::move(stream));
}

}  // namespace edgeinfer
