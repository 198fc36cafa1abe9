#include "media/sound/wav_writer.h"

#include <miniaudio_decoders.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <vector>

#include "base/error.h"

namespace edgeinfer {

std::string EncodeWav(std::span<const float> samples, int64_t rate) {
  constexpr size_t kMostWavSamples = 1'000'000'000;
  constexpr float kFullScale = 32768;
  Require(samples.size() <= kMostWavSamples, "the sound is too long for a WAV file; save it as .npy");
  std::vector<int16_t> levels(samples.size());
  std::transform(samples.begin(), samples.end(), levels.begin(), [](float sample) {
    return static_cast<int16_t>(
        std::isnan(sample) ? 0 : std::clamp(std::round(sample * kFullScale), -kFullScale, kFullScale - 1));
  });
  const ma_dr_wav_data_format format{ma_dr_wav_container_riff, MA_DR_WAVE_FORMAT_PCM, 1, static_cast<ma_uint32>(rate),
                                     16};
  ma_dr_wav wav;
  void* bytes = nullptr;
  size_t size = 0;
  if (ma_dr_wav_init_memory_write(&wav, &bytes, &size, &format, nullptr) == 0) throw std::bad_alloc();
  const bool is_whole = ma_dr_wav_write_pcm_frames(&wav, levels.size(), levels.data()) == levels.size();
  ma_dr_wav_uninit(&wav);
  const std::unique_ptr<void, decltype(&std::free)> file(bytes, std::free);
  if (!is_whole) throw std::bad_alloc();
  return {static_cast<const char*>(file.get()), size};
}

}  // namespace edgeinfer
