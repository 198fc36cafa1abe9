#include "pipeline/inputs/folder.h"

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "media/picture/picture_file.h"
#include "media/sound/wav.h"
#include "media/text/text_file.h"
#include "pipeline/inputs/reader.h"

namespace edgeinfer {
namespace {

namespace fs = std::filesystem;

// By its ending too, so that a damaged or unsupported one is reported rather than passed over.
bool IsMedia(const fs::path& path) {
  constexpr std::string_view kEndings[] = {".jpg", ".jpeg", ".png", ".bmp",  ".pbm",  ".pgm",  ".ppm", ".pnm",  ".wav",
                                           ".gif", ".webp", ".tif", ".tiff", ".heic", ".avif", ".mp3", ".flac", ".ogg"};
  if (std::count(std::begin(kEndings), std::end(kEndings), Lowercase(path.extension().native())) > 0) return true;
  try {
    ByteStream stream(path);
    const ByteSpan start = stream.Peek(1);
    return IsPicture(start) || IsWav(start);
  } catch (const Error&) {
    return true;
  }
}

}  // namespace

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
