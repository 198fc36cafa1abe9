#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/file.h"

namespace edgeinfer {

// A part of a model's bytes.
struct ByteRange {
  int64_t offset = 0;
  int64_t size = 0;
};

// A file that a model was read from, as it was then.
struct ModelFile {
  std::string path;  // Absolute.
  FileStamp stamp;
};

// The bytes of a model, and the folder that its external data may come from. Every reading of one source, or of a
// copy of it, gives the same model or fails: a file that has changed since the source was made is never used.
class ModelSource {
 public:
  static ModelSource FromFile(const std::string& path);
  static ModelSource FromBytes(std::string bytes);

  // What errors call the model: its path, or "model".
  std::string name() const { return path_.empty() ? "model" : path_; }
  // Empty for a model in memory.
  const std::string& path() const { return path_; }
  int64_t size() const;
  // All of it. A file is read by the first call, and then stays in memory; SourceReader avoids that.
  ByteSpan bytes() const;

  // The model's own file, and then the external data that has been read so far.
  std::vector<ModelFile> files() const;

  // A copy that holds no descriptor, and opens the path again if it is read.
  ModelSource Closed() const;

  // The file that an external-data `location` means. Fails if it lies outside the model's folder.
  std::string ResolveExternal(const std::string& location) const;
  std::unique_ptr<InputFile> OpenExternal(const std::string& resolved_path) const;

 private:
  friend class SourceReader;
  struct Shared;

  std::shared_ptr<const InputFile> Open() const;

  std::string path_;
  std::shared_ptr<Shared> shared_;
  // While this is open, the model can be read although its file has been deleted, or another renamed over it.
  std::shared_ptr<const InputFile> file_;
};

// Reads parts of a source. Small ones come from a window, so that most cost no system call.
class SourceReader {
 public:
  explicit SourceReader(ModelSource source);

  const ModelSource& source() const { return source_; }
  const std::shared_ptr<const InputFile>& file() const { return file_; }
  ByteRange whole() const { return {0, source_.size()}; }

  // Valid until the next call.
  ByteSpan View(ByteRange range);
  void Copy(int64_t offset, std::span<std::byte> into);

  // Fails if what has been read may mix two versions of the file.
  void RequireUnchanged() const;

 private:
  ModelSource source_;
  std::shared_ptr<const InputFile> file_;  // Null for a source in memory.
  std::vector<std::byte> window_;
  ByteRange in_window_;
};

}  // namespace edgeinfer
