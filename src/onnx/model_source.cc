#include "onnx/model_source.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"

namespace edgeinfer {
namespace {

namespace fs = std::filesystem;

bool IsWithin(const fs::path& path, const fs::path& folder) {
  return !folder.empty() && std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

}  // namespace

ModelSource ModelSource::FromFile(const std::string& path) {
  ModelSource source;
  source.path_ = path;
  source.file_ = InContext([&] { return path; }, [&] { return std::make_shared<FileBytes>(path); });
  source.absolute_path_ = fs::absolute(path);
  return source;
}

ModelSource ModelSource::FromBytes(std::string bytes) {
  ModelSource source;
  source.memory_ = std::make_shared<std::string>(std::move(bytes));
  return source;
}

std::string ModelSource::ResolveExternal(const std::string& location) const {
  Require(!path_.empty(), "its data is in the file '{}'; load the model from a path, not from memory", location);
  const auto refuse = [&] {
    Fail("external data '{}' lies outside the model's folder; move it beside the model and export again", location);
  };
  const fs::path relative = fs::path(location).lexically_normal();
  if (location.find('\0') != std::string::npos || relative.is_absolute()) refuse();
  if (!relative.empty() && *relative.begin() == "..") refuse();

  const fs::path folder = fs::path(absolute_path_).parent_path();
  std::error_code error;
  const fs::path target = fs::canonical(folder / relative, error);
  Require(!error && fs::is_regular_file(target, error),
          "external data file '{}' is missing; copy it into the model's folder", location);
  // In a Hugging Face cache the model and its data are both links into one other folder, which counts as well.
  if (!IsWithin(target, fs::canonical(folder, error)) &&
      target.parent_path() != fs::canonical(absolute_path_, error).parent_path()) {
    refuse();
  }
  return target;
}

}  // namespace edgeinfer
