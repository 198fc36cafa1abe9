#pragma once

#include <optional>

#include "media/sound/sound.h"

namespace edgeinfer {

struct WavHeader {
  SoundFormat format;
  size_t data_offset = 0;
  // Empty if the writer could not know it, as in a pipe. The samples then run to the end.
  std::optional<int64_t> data_bytes;
};

bool IsWav(ByteSpan bytes);

// Empty if `start`, the beginning of a file or a stream, ends before the samples begin.
std::optional<WavHeader> ReadWavHeader(ByteSpan start);

}  // namespace edgeinfer
