#pragma once

#include <fstream>
#include <initializer_list>

#include "support/scoped.h"

namespace edgeinfer {

// A temporary folder of files, each a path and its content, that stands in for /proc, /sys and /dev.
class FakeRoot : public TemporaryFolder {
 public:
  FakeRoot(std::initializer_list<std::pair<const char*, const char*>> files) {
    for (const auto& [name, content] : files) {
      std::filesystem::create_directories((path() / name).parent_path());
      std::ofstream(path() / name) << content;
    }
  }
};

}  // namespace edgeinfer
