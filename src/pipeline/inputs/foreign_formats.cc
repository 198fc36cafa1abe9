#include "pipeline/inputs/foreign_formats.h"

#include <algorithm>

#include "base/error.h"

namespace edgeinfer {
namespace {

struct FileSignature {
  size_t offset;
  std::string_view bytes;
  const char* format;
  const char* remedy = nullptr;  // None for a video, which gets a command.
};

constexpr const char* kAsPicture = "JPEG or PNG";
constexpr const char* kWorkbook = "a spreadsheet or another office document";
constexpr size_t kFirstZipName = 30;
constexpr FileSignature kForeignSignatures[] = {{0, "GIF8", "a GIF picture", kAsPicture},
                                                {0, {"II*\0", 4}, "a TIFF picture", kAsPicture},
                                                {0, {"MM\0*", 4}, "a TIFF picture", kAsPicture},
                                                {4, "ftyphei", "a HEIC picture", kAsPicture},
                                                {4, "ftypavif", "an AVIF picture", kAsPicture},
                                                {4, "ftypM4A", "an AAC recording", "WAV or FLAC"},
                                                {0, "OggS", "an Ogg file", "WAV or FLAC"},
                                                {0, "\xd0\xcf\x11\xe0", kWorkbook, "CSV"},
                                                {kFirstZipName, "[Content_Types].xml", kWorkbook, "CSV"},
                                                {kFirstZipName, "docProps/", kWorkbook, "CSV"},
                                                {kFirstZipName, "_rels/.rels", kWorkbook, "CSV"},
                                                {kFirstZipName, "xl/", kWorkbook, "CSV"},
                                                {kFirstZipName, "mimetypeapplication", kWorkbook, "CSV"},
                                                {4, "ftyp", "an MP4 video"},
                                                {0, "\x1a\x45\xdf\xa3", "a Matroska or WebM video"},
                                                {8, "AVI LIST", "an AVI video"},
                                                {0, "FLV\x01", "a Flash video"},
                                                {0, {"\0\0\0\1", 4}, "an H.264 or H.265 video"},
                                                {0, {"\0\0\1", 3}, "an MPEG video"},
                                                {0, "G@\x11\x10", "an MPEG transport stream"},
                                                {0, {"G@\0", 3}, "an MPEG transport stream"}};

std::string ForShell(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("./_-:@").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (std::all_of(word.begin(), word.end(), is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) letter == '\'' ? quoted += "'\\''" : quoted += letter;
  return quoted + "'";
}

// Over UDP, which is ffmpeg's default for RTSP, a busy board loses packets.
std::string FfmpegCommand(std::string_view input, const std::string& model) {
  const bool is_camera = input.starts_with("rtsp") || input.starts_with("rtmp") || input.starts_with("udp:");
  return fmt::format("\n  ffmpeg -loglevel error {}-i {} -pix_fmt yuv420p -f yuv4mpegpipe - | edgeinfer run {} -{}",
                     input.starts_with("rtsp") ? "-rtsp_transport tcp " : "", ForShell(input), ForShell(model),
                     is_camera ? " --latest" : "");
}

}  // namespace

void RefuseUrl(std::string_view argument, const std::string& model) {
  const size_t scheme_end = argument.find_first_not_of("abcdefghijklmnopqrstuvwxyz");
  if (scheme_end == 0 || scheme_end == std::string_view::npos || !argument.substr(scheme_end).starts_with("://"))
    return;
  Fail("edgeinfer does not open a URL itself; have ffmpeg read it:{}", FfmpegCommand(argument, model));
}

void RefuseForeignFormat(std::string_view start, const std::string& path, const std::string& model) {
  for (const FileSignature& signature : kForeignSignatures) {
    if (!start.substr(std::min(signature.offset, start.size())).starts_with(signature.bytes)) continue;
    if (signature.offset == kFirstZipName && !start.starts_with("PK")) continue;
    Require(signature.remedy == nullptr, "it is {}, which edgeinfer does not read; convert it to {}", signature.format,
            signature.remedy == nullptr ? "" : signature.remedy);
    Fail("it is {}, which edgeinfer does not decode; have ffmpeg do that:{}", signature.format,
         FfmpegCommand(path, model));
  }
}

}  // namespace edgeinfer
