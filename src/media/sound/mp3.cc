// The library decodes one MP3 frame at a time. This file finds the frames, and gives the sound its true length:
//   1. Skip the tags and padding that lie before, between and after frames.
//   2. Read the first frame's Xing header, if it has one: the number of frames, and the silence that the encoder added
//      at each end.
//   3. Drop that silence, so that times are those of the recording; and refuse a file that has too few frames.
#include <miniaudio_decoders.h>

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "media/byte_order.h"
#include "media/sound/callback_stream.h"
#include "media/sound/formats.h"

namespace edgeinfer {
namespace {

constexpr size_t kMp3HeaderBytes = 4;
constexpr const char* kMp3Remedy = "save or copy it again";

const ma_uint8* AsMp3Bytes(ByteSpan bytes) { return reinterpret_cast<const ma_uint8*>(bytes.data()); }

// The size of the layer III frame that begins `offset` bytes ahead, or 0.
size_t Mp3FrameBytes(ByteStream& stream, size_t offset) {
  const ByteSpan bytes = stream.Peek(offset + kMp3HeaderBytes);
  if (bytes.size() < offset + kMp3HeaderBytes) return 0;
  const ma_uint8* header = AsMp3Bytes(bytes) + offset;
  const bool is_layer_3 = (header[1] >> 1 & 3) == 1;
  return is_layer_3 ? static_cast<size_t>(ma_dr_mp3_frame_bytes(header)) : 0;
}

// In samples, counted from the frame after the one that holds it.
struct XingHeader {
  int64_t length = 0;
  int64_t sound_begin = 0;
  int64_t sound_end = 0;
};

std::optional<XingHeader> ReadXingHeader(ByteSpan frame, int64_t samples_per_frame, bool is_mono) {
  constexpr int64_t kDecoderDelay = 529;
  constexpr size_t kFieldBytes[] = {4, 4, 100, 4};  // Each is there if its flag is set. The first counts the frames.
  constexpr size_t kDelaysInLameTag = 21;
  const bool is_mpeg_1 = samples_per_frame == MA_DR_MP3_MAX_PCM_FRAMES_PER_MP3_FRAME;
  size_t at = kMp3HeaderBytes + (is_mpeg_1 ? (is_mono ? 17 : 32) : (is_mono ? 9 : 17));  // After the side information.
  const std::string_view name = AsText(frame.subspan(std::min(at, frame.size()))).substr(0, 4);
  if (name != "Xing" && name != "Info") return std::nullopt;

  const uint32_t flags = ReadUnsigned(frame, at + 4, 4, ByteOrder::kBig);
  at += 8;
  XingHeader xing;
  if (flags % 2 == 1) xing.length = ReadUnsigned(frame, at, 4, ByteOrder::kBig) * samples_per_frame;
  xing.sound_end = xing.length;
  for (size_t i = 0; i < std::size(kFieldBytes); ++i) at += (flags >> i & 1) * kFieldBytes[i];
  if (at + kDelaysInLameTag + 3 <= frame.size() && frame[at] != std::byte{0}) {
    const uint32_t delays = ReadUnsigned(frame, at + kDelaysInLameTag, 3, ByteOrder::kBig);
    xing.sound_begin = (delays >> 12) + kDecoderDelay;
    xing.sound_end = std::min(xing.length, xing.length - (delays & 0xfff) + kDecoderDelay);
  }
  return xing;
}

class Mp3Decoder : public SoundDecoder {
 public:
  explicit Mp3Decoder(ByteStream& stream) : stream_(stream) {
    ma_dr_mp3dec_init(&decoder_);
    const ByteSpan frame = FindFrame(/*in_step=*/false);
    Require(!frame.empty(), "it has an ID3 tag, but no MP3 sound follows; convert it to WAV, FLAC or MP3");
    ma_dr_mp3dec_decode_frame(&decoder_, AsMp3Bytes(frame), static_cast<int>(frame.size()), nullptr, &first_);
    ma_dr_mp3dec_init(&decoder_);
    Declare("MP3", first_.hz, first_.channels);
    if (const std::optional<XingHeader> xing = ReadXingHeader(frame, SamplesPerFrame(), first_.channels == 1)) {
      xing_ = *xing;
      stream_.Skip(frame.size());
    }
  }

 private:
  int64_t SamplesPerFrame() const {
    constexpr int kLowestMpeg1Rate = 32000;
    return MA_DR_MP3_MAX_PCM_FRAMES_PER_MP3_FRAME / (first_.hz >= kLowestMpeg1Rate ? 1 : 2);
  }

  // Empty at the end. Anywhere but straight after a frame, a header may be chance, so a second one must confirm it.
  ByteSpan FindFrame(bool in_step) {
    for (; !(in_step ? Mp3FrameBytes(stream_, 0) > 0 : StartsWithMp3Frames(stream_)); in_step = false) {
      if (stream_.Peek(1).empty()) return {};
      Id3TagBytes(stream_) > 0 ? SkipId3Tags(stream_) : stream_.Skip(1);
    }
    const size_t size = Mp3FrameBytes(stream_, 0);
    const ByteSpan arrived = stream_.Peek(size);
    Require(arrived.size() >= size, "the MP3 file is truncated within a frame; {}", kMp3Remedy);
    return arrived.first(size);
  }

  void Decode(std::vector<float>& samples) override {
    for (samples.clear(); samples.empty();) {
      const ByteSpan frame = FindFrame(/*in_step=*/true);
      if (frame.empty()) {
        return Require(position_ >= xing_.length, "the MP3 file is truncated or damaged: it has {} of {} frames; {}",
                       position_ / SamplesPerFrame(), xing_.length / SamplesPerFrame(), kMp3Remedy);
      }
      // A frame stays silent if it borrows bits from before the start, as in a recording that joined a broadcast.
      samples.resize(MA_DR_MP3_MAX_SAMPLES_PER_FRAME);
      ma_dr_mp3dec_frame_info info{};
      ma_dr_mp3dec_decode_frame(&decoder_, AsMp3Bytes(frame), static_cast<int>(frame.size()), samples.data(), &info);
      stream_.Skip(frame.size());
      Require(info.hz == first_.hz && info.channels == first_.channels,
              "the MP3 file's rate or channels change midway; convert it to WAV");
      DropAddedSilence(samples);
      position_ += SamplesPerFrame();
    }
  }

  // Frames past the stated length are those of a second file that was appended, and are kept.
  void DropAddedSilence(std::vector<float>& samples) const {
    const auto index = [&](int64_t position) {
      return static_cast<ptrdiff_t>(std::clamp<int64_t>(position - position_, 0, SamplesPerFrame()) * first_.channels);
    };
    const ptrdiff_t end = index(position_ < xing_.length ? xing_.sound_end : position_ + SamplesPerFrame());
    samples.erase(samples.begin() + end, samples.end());
    samples.erase(samples.begin(), samples.begin() + std::min(end, index(xing_.sound_begin)));
  }

  ByteStream& stream_;
  ma_dr_mp3dec decoder_{};
  ma_dr_mp3dec_frame_info first_{};
  XingHeader xing_;
  int64_t position_ = 0;
};

}  // namespace

bool StartsWithMp3Frames(ByteStream& stream) {
  const size_t size = ComesNext(stream, "\xff") ? Mp3FrameBytes(stream, 0) : 0;
  return size > 0 && Mp3FrameBytes(stream, size) > 0;
}

uint64_t Id3TagBytes(ByteStream& stream) {
  constexpr size_t kHeaderBytes = 10;
  constexpr int kHasFooter = 0x10;
  if (!ComesNext(stream, "ID3")) return 0;
  const std::string_view header = AsText(stream.Peek(kHeaderBytes));
  if (header.size() < kHeaderBytes || header[3] < 2 || header[3] > 4) return 0;
  uint64_t size = 0;
  for (const char digit : header.substr(6, 4)) size = size << 7 | (digit & 0x7f);
  return size + kHeaderBytes * ((header[5] & kHasFooter) != 0 ? 2 : 1);
}

void SkipId3Tags(ByteStream& stream) {
  while (const uint64_t size = Id3TagBytes(stream)) {
    CallbackStream tag(stream);
    tag.Read(nullptr, size);
    tag.Rethrow();
    Require(!tag.ended(), "the file is truncated within its ID3 tag; {}", kMp3Remedy);
  }
}

std::unique_ptr<SoundDecoder> OpenMp3(ByteStream& stream) { return std::make_unique<Mp3Decoder>(stream); }

}  // namespace edgeinfer
