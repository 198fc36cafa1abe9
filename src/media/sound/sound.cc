#include "media/sound/sound.h"

#include "base/error.h"

namespace edgeinfer {

void CheckSoundFormat(const SoundFormat& format) {
  Require(format.rate >= kLowestRate && format.rate <= kHighestRate, "its rate of {} Hz is not between {} and {}",
          format.rate, kLowestRate, kHighestRate);
  Require(format.channels >= 1 && format.channels <= kMostSoundChannels, "it has {} channels, not between 1 and {}",
          format.channels, kMostSoundChannels);
  const int64_t size = format.sample_bytes;
  Require(format.is_float ? size == 4 || size == 8 : size >= 1 && size <= 4,
          "{}-bit {} samples are not supported; save it as 16-bit PCM", size * 8,
          format.is_float ? "float" : "integer");
}

}  // namespace edgeinfer
