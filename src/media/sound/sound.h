// Uncompressed sound, as it lies in a WAV file or comes from a microphone.
#pragma once

#include <cstddef>
#include <cstdint>

namespace edgeinfer {

inline constexpr int64_t kLowestRate = 1000;
inline constexpr int64_t kHighestRate = 768'000;
inline constexpr int64_t kMostSoundChannels = 256;

// Little-endian and interleaved. Samples of one byte are unsigned.
struct SoundFormat {
  int64_t rate = 0;
  int64_t channels = 1;
  int64_t sample_bytes = 2;
  bool is_float = false;

  // One sample of every channel.
  size_t frame_bytes() const { return static_cast<size_t>(channels * sample_bytes); }
};

void CheckSoundFormat(const SoundFormat& format);

}  // namespace edgeinfer
