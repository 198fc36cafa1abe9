// -o FILE, whose ending says what is saved.
#pragma once

#include <memory>
#include <string>

#include "pipeline/answers/results.h"

namespace edgeinfer {

// An old file stays whole until its replacement is complete.
class ResultFile {
 public:
  virtual ~ResultFile() = default;
  virtual void Add(const RunResults& results) = 0;
  virtual void Finish() {}
};

// Fails, before the work of a run, if `path` cannot hold what this command gives.
std::unique_ptr<ResultFile> OpenResultFile(const std::string& path, const Session& session, const Feed& feed,
                                           const Recipe& recipe);

// The kinds that it chooses from, besides arrays.
std::unique_ptr<ResultFile> OpenResultTable(const std::string& path, char separator);
std::unique_ptr<ResultFile> OpenResultPictures(const std::string& path, bool is_folder);

}  // namespace edgeinfer
