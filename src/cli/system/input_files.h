// The files that a command reads, so that no output replaces one.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>

#include "cli/options.h"

namespace edgeinfer {

class InputFiles {
 public:
  // The INPUT arguments, the files of their folders, the labels, and the files beside the model.
  explicit InputFiles(const Options& options);

  void Add(const std::string& path);
  // Fails if `output` is one of them, under any spelling and through any link.
  void RequireNotAmong(const std::string& output) const;

 private:
  std::map<std::pair<dev_t, ino_t>, std::string> names_;
};

}  // namespace edgeinfer
