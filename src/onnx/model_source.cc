#include "onnx/model_source.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>

#include "base/checked.h"

namespace edgeinfer {
namespace {

namespace fs = std::filesystem;

// Many nodes fit, and little of a weight is read only to find the header of the next.
constexpr int64_t kWindowBytes = 8 << 10;

bool IsWithin(const fs::path& path, const fs::path& folder) {
  return !folder.empty() && std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

}  // namespace

struct ModelSource::Shared {
  bool in_memory = false;
  ModelFile file;  // Its path is absolute, because the working folder may change before it is read again.
  int64_t opened_at = 0;

  std::mutex mutex;  // For what follows.
  std::optional<std::string> content;
  std::map<std::string, FileStamp> external;
};

ModelSource ModelSource::FromFile(const std::string& path) {
  return InContext([&] { return path; },
                   [&] {
                     auto file = std::make_shared<const InputFile>(path);
                     ModelSource source;
                     if (file->has_size()) {
                       file->AwaitNextTick();
                       source.shared_ = std::make_shared<Shared>();
                       source.file_ = file;
                     } else {
                       source = FromBytes(file->ReadAll());
                     }
                     source.path_ = path;
                     source.shared_->file = {fs::absolute(path), file->stamp()};
                     source.shared_->opened_at = WallClockNow();
                     return source;
                   });
}

ModelSource ModelSource::FromBytes(std::string bytes) {
  ModelSource source;
  source.shared_ = std::make_shared<Shared>();
  source.shared_->in_memory = true;
  source.shared_->content = std::move(bytes);
  return source;
}

int64_t ModelSource::size() const {
  return shared_->in_memory ? std::ssize(*shared_->content) : shared_->file.stamp.size;
}

ByteSpan ModelSource::bytes() const {
  if (shared_->in_memory) return AsBytes(*shared_->content);
  const std::lock_guard lock(shared_->mutex);
  if (!shared_->content) shared_->content = Open()->ReadAll();
  return AsBytes(*shared_->content);
}

std::vector<ModelFile> ModelSource::files() const {
  std::vector<ModelFile> files;
  if (!path_.empty()) files.push_back(shared_->file);
  const std::lock_guard lock(shared_->mutex);
  for (const auto& [path, stamp] : shared_->external) files.push_back({path, stamp});
  return files;
}

ModelSource ModelSource::Closed() const {
  ModelSource copy = *this;
  copy.file_.reset();
  return copy;
}

std::shared_ptr<const InputFile> ModelSource::Open() const {
  if (shared_->in_memory) return nullptr;
  auto file = file_ ? file_ : std::make_shared<const InputFile>(shared_->file.path);
  file->RequireVersion(shared_->file.stamp);
  return file;
}

std::string ModelSource::ResolveExternal(const std::string& location) const {
  Require(!path_.empty(), "its data is in the file '{}'; load the model from a path, not from memory", location);
  const auto refuse = [&] {
    Fail("external data '{}' lies outside the model's folder; move it beside the model and export again", location);
  };
  const fs::path relative = fs::path(location).lexically_normal();
  if (location.find('\0') != std::string::npos || relative.is_absolute()) refuse();
  if (!relative.empty() && *relative.begin() == "..") refuse();

  std::error_code error;
  const fs::path folder = fs::path(shared_->file.path).parent_path();
  // If the model is a link, its data may lie beside either. In a Hugging Face cache both are links into one folder.
  const fs::path real_folder = fs::canonical(shared_->file.path, error).parent_path();
  const bool is_beside = real_folder.empty() || fs::exists(folder / relative, error);
  const fs::path searched = is_beside ? fs::canonical(folder, error) : real_folder;
  const fs::path target = fs::canonical(searched / relative, error);
  Require(!error && fs::is_regular_file(target, error),
          "external data file '{}' is missing; copy it into the model's folder", location);
  if (!IsWithin(target, searched) && target.parent_path() != real_folder) refuse();
  return target;
}

std::unique_ptr<InputFile> ModelSource::OpenExternal(const std::string& resolved_path) const {
  auto file = std::make_unique<InputFile>(resolved_path);
  file->AwaitNextTick();
  // A time in the future only shows a wrong clock, which is common on a board without a battery.
  const int64_t changed = file->stamp().changed;
  Require(changed <= shared_->opened_at || changed > WallClockNow(),
          "the file has changed since the model was opened; load the model again");
  const std::lock_guard lock(shared_->mutex);
  file->RequireVersion(shared_->external.try_emplace(resolved_path, file->stamp()).first->second);
  return file;
}

SourceReader::SourceReader(ModelSource source) : source_(std::move(source)), file_(source_.Open()) {}

ByteSpan SourceReader::View(ByteRange range) {
  if (!file_) return source_.bytes().subspan(ToSize(range.offset), ToSize(range.size));
  if (range.offset < in_window_.offset || range.offset + range.size > in_window_.offset + in_window_.size) {
    const int64_t size = std::min(std::max(range.size, kWindowBytes), source_.size() - range.offset);
    in_window_ = {};
    window_.resize(ToSize(size));
    file_->Read(range.offset, window_);
    in_window_ = {range.offset, size};
  }
  return ByteSpan(window_).subspan(ToSize(range.offset - in_window_.offset), ToSize(range.size));
}

void SourceReader::Copy(int64_t offset, std::span<std::byte> into) {
  if (file_ && std::ssize(into) >= kWindowBytes) return file_->Read(offset, into);
  std::ranges::copy(View({offset, std::ssize(into)}), into.begin());
}

void SourceReader::RequireUnchanged() const {
  if (file_) file_->RequireVersion(file_->stamp());
}

}  // namespace edgeinfer
