// Turns a WAV, FLAC or MP3 stream, or bare samples, into mono sound as its bytes arrive.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "media/byte_stream.h"
#include "media/sound/sound.h"

namespace edgeinfer {

class SoundDecoder {
 public:
  virtual ~SoundDecoder() = default;

  int64_t rate() const { return rate_; }
  // "16-bit FLAC mixed from 2 channels"
  std::string Description() const;

  // The mean of the channels, from -1 to 1, for the next frames; valid until the next call. It waits only until there
  // are some, and is empty at the end. A stream that ends early is an error.
  std::span<const float> Read();

 protected:
  // The most frames that one call should decode.
  static constexpr size_t kFramesAtOnce = 4096;

  void Declare(std::string encoding, int64_t rate, int64_t channels);
  // Replaces `samples` with whole frames, interleaved; with none at the end.
  virtual void Decode(std::vector<float>& samples) = 0;

 private:
  std::string encoding_;
  int64_t rate_ = 0;
  size_t channels_ = 1;
  std::vector<float> samples_;
};

// Whether the next bytes begin a WAV, FLAC or MP3 file. It skips none.
bool StartsWithSound(ByteStream& stream);

// The stream must outlive its decoder.
std::unique_ptr<SoundDecoder> OpenSoundFile(ByteStream& stream);
std::unique_ptr<SoundDecoder> OpenRawSound(ByteStream& stream, const SoundFormat& format);

}  // namespace edgeinfer
