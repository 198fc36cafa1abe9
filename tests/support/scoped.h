// Changes to the process that a test must undo, however it ends.
#pragma once

#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/memory.h"
#include "kernels/platform/loop_choice.h"

namespace edgeinfer {

class ScopedMemoryLimit {
 public:
  explicit ScopedMemoryLimit(int64_t bytes) { LimitMemory(bytes); }
  ScopedMemoryLimit(const ScopedMemoryLimit&) = delete;
  ScopedMemoryLimit& operator=(const ScopedMemoryLimit&) = delete;
  ~ScopedMemoryLimit() { LimitMemory(0); }  // NOLINT(bugprone-exception-escape): 0 is always accepted.
};

class ScopedLoops {
 public:
  explicit ScopedLoops(const Loops& loops) { OverrideLoops(&loops); }
  ScopedLoops(const ScopedLoops&) = delete;
  ScopedLoops& operator=(const ScopedLoops&) = delete;
  ~ScopedLoops() { OverrideLoops(nullptr); }
};

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = std::filesystem::temp_directory_path() / "edgeinfer-XXXXXX";
    Require(mkdtemp(name.data()) != nullptr, "cannot make the folder {}", name);
    path_ = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace edgeinfer
