#include "media/sound/decoder.h"

#include <numeric>

#include "base/error.h"
#include "media/sound/formats.h"

namespace edgeinfer {
namespace {

bool StartsWithWav(ByteStream& stream) {
  if (!ComesNext(stream, "RIFF") && !ComesNext(stream, "RF64")) return false;
  const std::string_view start = AsText(stream.Peek(12));
  return start.size() >= 12 && start.substr(8, 4) == "WAVE";
}

bool StartsWithFlac(ByteStream& stream) { return ComesNext(stream, "fLaC"); }

}  // namespace

bool ComesNext(ByteStream& stream, std::string_view signature) {
  for (size_t length = 1; length <= signature.size(); ++length) {
    if (!AsText(stream.Peek(length)).starts_with(signature.substr(0, length))) return false;
  }
  return true;
}

void SoundDecoder::Declare(std::string encoding, int64_t rate, int64_t channels) {
  CheckSoundFormat({rate, channels});
  encoding_ = std::move(encoding);
  rate_ = rate;
  channels_ = static_cast<size_t>(channels);
}

std::string SoundDecoder::Description() const {
  return channels_ == 1 ? encoding_ + " mono" : fmt::format("{} mixed from {} channels", encoding_, channels_);
}

std::span<const float> SoundDecoder::Read() {
  Decode(samples_);
  const size_t frames = samples_.size() / channels_;
  for (size_t i = 0; channels_ > 1 && i < frames; ++i) {
    const float* frame = &samples_[i * channels_];
    samples_[i] = static_cast<float>(std::accumulate(frame, frame + channels_, 0.0) / static_cast<double>(channels_));
  }
  return std::span(samples_).first(frames);
}

bool StartsWithSound(ByteStream& stream) {
  return StartsWithWav(stream) || StartsWithFlac(stream) || Id3TagBytes(stream) > 0 || StartsWithMp3Frames(stream);
}

std::unique_ptr<SoundDecoder> OpenSoundFile(ByteStream& stream) {
  SkipId3Tags(stream);
  if (StartsWithWav(stream)) return OpenWav(stream);
  return StartsWithFlac(stream) ? OpenFlac(stream) : OpenMp3(stream);
}

}  // namespace edgeinfer
