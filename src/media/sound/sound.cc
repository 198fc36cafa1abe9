#include "media/sound/sound.h"

#include <cstring>

#include "base/error.h"

namespace edgeinfer {
namespace {

template <typename T>
T Load(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

double Sample(const std::byte* bytes, const SoundFormat& format) {
  if (format.is_float) return format.sample_bytes == 4 ? Load<float>(bytes) : Load<double>(bytes);
  if (format.sample_bytes == 1) return (Load<uint8_t>(bytes) - 128) / 128.0;
  std::byte widened[4] = {};
  std::memcpy(widened + 4 - format.sample_bytes, bytes, static_cast<size_t>(format.sample_bytes));
  return Load<int32_t>(widened) * 0x1p-31;
}

}  // namespace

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

void AppendMono(ByteSpan bytes, const SoundFormat& format, std::vector<float>& samples) {
  for (; bytes.size() >= format.frame_bytes(); bytes = bytes.subspan(format.frame_bytes())) {
    double sum = 0;
    for (int64_t c = 0; c < format.channels; ++c) sum += Sample(bytes.data() + c * format.sample_bytes, format);
    samples.push_back(static_cast<float>(sum / static_cast<double>(format.channels)));
  }
}

}  // namespace edgeinfer
