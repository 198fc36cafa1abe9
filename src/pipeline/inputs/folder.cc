#include "pipeline/inputs/folder.h"

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "base/parse.h"
#include "media/picture/picture_file.h"
#include "media/sound/decoder.h"
#include "media/text/text_file.h"
#include "pipeline/inputs/reader.h"

namespace edgeinfer {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPictureEndings[] = {".jpg",  ".jpeg", ".png",   ".webp", ".bmp", ".pbm",
                                                ".pgm",  ".ppm",  ".pnm",   ".gif",  ".tif", ".tiff",
                                                ".heic", ".avif", ".mjpeg", ".mjpg", ".y4m"};
constexpr std::string_view kSoundEndings[] = {".wav", ".mp3", ".flac", ".ogg"};

bool HasEnding(const fs::path& path, std::span<const std::string_view> endings) {
  return std::count(endings.begin(), endings.end(), Lowercase(path.extension().native())) > 0;
}

// By its ending too, so that a damaged or unsupported one is reported rather than passed over.
bool IsMedia(const fs::path& path) {
  if (HasEnding(path, kPictureEndings) || HasEnding(path, kSoundEndings)) return true;
  try {
    ByteStream stream(path.native());
    return IsPicture(stream.Peek(1)) || StartsWithSound(stream);
  } catch (const Error&) {
    return true;
  }
}

}  // namespace

void AddLikelyContent(const std::string& path, InputContents& contents) {
  const bool picture = HasEnding(path, kPictureEndings);
  const bool sound = HasEnding(path, kSoundEndings);
  const bool table = HasTableEnding(path);
  const bool unknown = !picture && !sound && !table && !path.ends_with(".npy");
  contents = {contents.pictures || picture || unknown, contents.sound || sound || unknown,
              contents.tables || table || unknown, contents.raw || unknown, contents.live_frames};
}

std::vector<std::string> ListFolder(const std::string& folder, const PipelineOptions& options) {
  std::vector<std::string> media;
  std::vector<std::string> data;
  size_t entries = 0;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const fs::path& path = entry->path();
    if (path.filename().native().starts_with('.')) continue;
    ++entries;
    // A broken link is kept, to be reported.
    if (std::error_code ignored; entry->exists(ignored) && !entry->is_regular_file(ignored)) continue;
    if (IsMedia(path)) {
      media.push_back(path);
    } else if (path.extension() == ".npy" || HasTableEnding(path)) {
      data.push_back(path);
    }
  }
  Require(!error, "{}: cannot list it: {}", folder, error.message());
  std::vector<std::string>& files = media.empty() ? data : media;
  Require(!files.empty(),
          "{}: the folder holds no pictures, sounds, tables or .npy files; folders within it are not searched", folder);
  if (files.size() < entries)
    options.Note("{}: passed over {} folder(s) or file(s) of other kinds", folder, entries - files.size());
  std::sort(files.begin(), files.end(),
            [](const std::string& a, const std::string& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return std::move(files);
}

}  // namespace edgeinfer
