#include "media/raw_format.h"

#include "base/parse.h"
#include "media/picture/pixels.h"

namespace edgeinfer {
namespace {

// "yuv420" is the name and the meaning of rpicam-vid's codec, and "yuv420p" of ffmpeg's pixel format.
constexpr std::pair<std::string_view, FrameFormat> kFrameFormats[] = {
    {"yuv420", {PixelFormat::kYuv420}},
    {"yuv420p", {.pixels = PixelFormat::kYuv420, .video_range = true}},
    {"rgb24", {PixelFormat::kRgb}},
    {"bgr24", {PixelFormat::kBgr}},
    {"gray", {PixelFormat::kGrey}}};
constexpr std::pair<std::string_view, int> kSampleBytes[] = {
    {"u8", 1}, {"s16le", 2}, {"s24le", 3}, {"s32le", 4}, {"f32le", 4}};

}  // namespace

RawFormat ParseRawFormat(std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, ':');
  for (const auto& [name, frame] : kFrameFormats) {
    if (parts[0] != name || parts.size() != 2) continue;
    const std::vector<std::string_view> sides = Split(parts[1], 'x');
    const std::optional<int64_t> width = ParseNumber<int64_t>(sides.front());
    const std::optional<int64_t> height = ParseNumber<int64_t>(sides.back());
    if (sides.size() != 2 || !width || !height) break;
    CheckPictureSize(*width, *height);
    return FrameFormat{frame.pixels, *width, *height, frame.video_range};
  }
  for (const auto& [name, sample_bytes] : kSampleBytes) {
    if (parts[0] != name || parts.size() < 2 || parts.size() > 3) continue;
    const std::optional<int64_t> rate = ParseNumber<int64_t>(parts[1]);
    const std::optional<int64_t> channels = parts.size() == 3 ? ParseNumber<int64_t>(parts[2]) : 1;
    if (!rate || !channels) break;
    const SoundFormat format{*rate, *channels, sample_bytes, name.starts_with('f')};
    CheckSoundFormat(format);
    return format;
  }
  Fail(
      "it should be yuv420, yuv420p, rgb24, bgr24 or gray with a size (yuv420:640x480), or u8, s16le, s24le, s32le or "
      "f32le "
      "with a rate and perhaps channels (s16le:48000:2)");
}

}  // namespace edgeinfer
