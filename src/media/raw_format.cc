#include "media/raw_format.h"

#include "base/parse.h"
#include "media/picture/pixels.h"

namespace edgeinfer {
namespace {

// "yuv420" has the name and the colours of rpicam-vid's codec, "yuv420p" and "nv12" those of ffmpeg's pixel formats,
// and "yuyv" those of a USB camera.
constexpr std::pair<std::string_view, FrameFormat> kFrameFormats[] = {
    {"yuv420", {PixelFormat::kYuv420}},
    {"yuv420p", {.pixels = PixelFormat::kYuv420, .video_range = true, .matrix = ColourMatrix::kBySize}},
    {"nv12", {.pixels = PixelFormat::kNv12, .video_range = true, .matrix = ColourMatrix::kBySize}},
    {"yuyv", {.pixels = PixelFormat::kYuyv, .video_range = true}},
    {"rgb24", {PixelFormat::kRgb}},
    {"bgr24", {PixelFormat::kBgr}},
    {"rgba", {PixelFormat::kRgba}},
    {"bgra", {PixelFormat::kBgra}},
    {"gray", {PixelFormat::kGrey}},
    {"mjpeg", {PixelFormat::kMjpeg}}};
constexpr std::pair<std::string_view, int> kSampleBytes[] = {
    {"u8", 1}, {"s16le", 2}, {"s24le", 3}, {"s32le", 4}, {"f32le", 4}};

}  // namespace

RawFormat ParseRawFormat(std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, ':');
  for (auto [name, format] : kFrameFormats) {
    if (parts[0] != name || parts.size() < 2) continue;
    const std::vector<std::string_view> sides = Split(parts[1], 'x');
    const bool full_range = parts.back() == "full";
    const size_t fields = parts.size() - (full_range ? 1 : 0);
    const std::optional<int64_t> width = ParseNumber<int64_t>(sides.front());
    const std::optional<int64_t> height = ParseNumber<int64_t>(sides.back());
    const std::optional<int64_t> stride = fields == 3 ? ParseNumber<int64_t>(parts[2]) : 0;
    if (sides.size() != 2 || fields > 3 || !width || !height || !stride) break;
    format = {format.pixels,
              *width,
              *height,
              format.video_range && !full_range,
              full_range ? ColourMatrix::kBt601 : format.matrix,
              *stride};
    FrameBytes(format);
    return format;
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
      "it should be yuv420, yuv420p, nv12, yuyv, rgb24, bgr24, rgba, bgra, gray or mjpeg with a size and perhaps a "
      "stride "
      "(yuv420:800x600:832), or u8, s16le, s24le, s32le or f32le with a rate and perhaps channels (s16le:48000:2)");
}

}  // namespace edgeinfer
