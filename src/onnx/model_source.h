#pragma once

#include <memory>
#include <string>

#include "base/file.h"

namespace edgeinfer {

// The bytes of a model, kept so that it can be read again, and the folder that its external data may come from.
class ModelSource {
 public:
  static ModelSource FromFile(const std::string& path);
  static ModelSource FromBytes(std::string bytes);

  // What errors call the model: its path, or "model".
  std::string name() const { return path_.empty() ? "model" : path_; }
  // Empty for a model in memory.
  const std::string& path() const { return path_; }
  ByteSpan bytes() const { return file_ ? file_->bytes() : AsBytes(*memory_); }

  // Says that `part` of bytes() has been copied and need not stay in memory.
  void Evict(ByteSpan part) const {
    if (file_) file_->Evict(part);
  }

  // The file that an external-data `location` means. Fails if it lies outside the model's folder.
  std::string ResolveExternal(const std::string& location) const;

 private:
  std::string path_;
  std::string absolute_path_;  // The working folder may change before the model is read again.
  std::shared_ptr<const FileBytes> file_;
  std::shared_ptr<const std::string> memory_;
};

}  // namespace edgeinfer
