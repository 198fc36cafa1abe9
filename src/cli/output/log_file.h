// A file of lines under a header. Each write reaches it at once, so that a kill loses no line.
#pragma once

#include <fstream>
#include <optional>

#include "base/file.h"

namespace edgeinfer {

class LogFile {
 public:
  // With `append`, the lines go after those that the file has. Otherwise an old file stays until the first write.
  LogFile(std::string path, bool append);

  // Before the first write. Fails if the file that is appended to has another.
  void SetHeader(const std::string& header);
  void Write(const std::string& lines);

 private:
  std::string path_;
  std::optional<AtomicFile> new_file_;
  bool has_name_ = false;
  std::fstream old_file_;
  std::string pending_;  // It goes before the first lines.
};

}  // namespace edgeinfer
