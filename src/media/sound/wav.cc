#include "media/sound/wav.h"

#include "media/byte_order.h"

namespace edgeinfer {
namespace {

constexpr uint32_t kPcm = 1;
constexpr uint32_t kFloat = 3;
constexpr uint32_t kExtensible = 0xfffe;
// Recorders that cannot seek back write 0, or a length near 2 or 4 GB, and then go on past it.
constexpr uint32_t kLeastPlaceholder = 0x7f000000;

SoundFormat ReadFormat(ByteSpan chunk) {
  const uint32_t tag = ReadUnsigned(chunk, 0, 2);
  const uint32_t encoding = tag == kExtensible ? ReadUnsigned(chunk, 24, 2) : tag;
  Require(encoding == kPcm || encoding == kFloat, "it is a compressed WAV file (encoding {}); save it as 16-bit PCM",
          encoding);
  SoundFormat format{.rate = ReadUnsigned(chunk, 4, 4),
                     .channels = ReadUnsigned(chunk, 2, 2),
                     .sample_bytes = (ReadUnsigned(chunk, 14, 2) + 7) / 8,
                     .is_float = encoding == kFloat};
  CheckSoundFormat(format);
  const uint32_t frame_bytes = ReadUnsigned(chunk, 12, 2);
  Require(frame_bytes == format.frame_bytes(),
          "its header gives {} bytes to {} channel(s) of {} bits; save it as 16-bit PCM", frame_bytes, format.channels,
          format.sample_bytes * 8);
  return format;
}

}  // namespace

bool IsWav(ByteSpan bytes) {
  const std::string_view text = AsText(bytes);
  return text.size() >= 12 && (text.starts_with("RIFF") || text.starts_with("RF64")) && text.substr(8, 4) == "WAVE";
}

std::optional<WavHeader> ReadWavHeader(ByteSpan start) {
  Require(IsWav(start), "it is not a WAV file");
  std::optional<SoundFormat> format;
  for (uint64_t at = 12; at + 8 <= start.size();) {
    const std::string_view name = AsText(Slice(start, at, 4));
    const uint32_t size = ReadUnsigned(start, at + 4, 4);
    at += 8;
    if (name == "data") {
      Require(format.has_value(), "it is a damaged WAV file (its samples have no format); save it again");
      const bool known = size > 0 && size < kLeastPlaceholder;
      return WavHeader{*format, static_cast<size_t>(at), known ? std::optional<int64_t>(size) : std::nullopt};
    }
    if (at + size > start.size()) break;
    if (name == "fmt ") format = ReadFormat(Slice(start, at, size));
    at += uint64_t{size} + size % 2;
  }
  return std::nullopt;
}

}  // namespace edgeinfer
