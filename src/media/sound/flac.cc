#include <miniaudio_decoders.h>

#include "base/error.h"
#include "media/sound/callback_stream.h"
#include "media/sound/formats.h"

namespace edgeinfer {
namespace {

class FlacDecoder : public SoundDecoder {
 public:
  explicit FlacDecoder(ByteStream& stream) : stream_(stream) {
    const auto read = [](void* user, void* target, size_t count) {
      return static_cast<size_t>(static_cast<CallbackStream*>(user)->Read(target, count));
    };
    const auto seek = [](void* user, int offset, ma_dr_flac_seek_origin origin) -> ma_bool32 {
      return static_cast<CallbackStream*>(user)->Seek(offset, origin == ma_dr_flac_seek_origin_start) ? 1 : 0;
    };
    flac_.reset(ma_dr_flac_open(read, seek, &stream_, nullptr));
    stream_.Rethrow();
    Require(flac_ != nullptr, "the FLAC file is {} before its samples; save or copy it again",
            stream_.ended() ? "truncated" : "damaged");
    Declare(fmt::format("{}-bit FLAC", flac_->bitsPerSample), flac_->sampleRate, flac_->channels);
  }

 private:
  void Decode(std::vector<float>& samples) override {
    samples.resize(kFramesAtOnce * flac_->channels);
    const ma_uint64 frames = ma_dr_flac_read_pcm_frames_f32(flac_.get(), kFramesAtOnce, samples.data());
    stream_.Rethrow();
    samples.resize(static_cast<size_t>(frames) * flac_->channels);
    frames_read_ += frames;
    // The library passes over a block that is cut or fails its checksum, so only the count shows it.
    Require(frames > 0 || frames_read_ >= ExpectedFrames(),
            "the FLAC file is truncated or damaged: it has {} of {} samples; save or copy it again", frames_read_,
            ExpectedFrames());
  }

  // An encoder that wrote to a pipe could not state the length. The number of the last block that was begun tells it.
  uint64_t ExpectedFrames() const {
    if (flac_->totalPCMFrameCount > 0) return flac_->totalPCMFrameCount;
    const ma_dr_flac_frame_header& last = flac_->currentFLACFrame.header;
    return last.pcmFrameNumber + uint64_t{last.flacFrameNumber} * flac_->maxBlockSizeInPCMFrames +
           last.blockSizeInPCMFrames;
  }

  CallbackStream stream_;
  std::unique_ptr<ma_dr_flac, void (*)(ma_dr_flac*)> flac_{nullptr, ma_dr_flac_close};
  uint64_t frames_read_ = 0;
};

}  // namespace

std::unique_ptr<SoundDecoder> OpenFlac(ByteStream& stream) { return std::make_unique<FlacDecoder>(stream); }

}  // namespace edgeinfer
