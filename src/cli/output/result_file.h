// -o FILE, whose ending says what is saved.
#pragma once

#include <memory>
#include <string>

#include "cli/system/input_files.h"
#include "pipeline/pipeline.h"

namespace edgeinfer {

// An old file stays whole until there is something to replace it with.
class ResultFile {
 public:
  virtual ~ResultFile() = default;
  virtual void Add(const Answers& answers) = 0;
  virtual void Finish() {}
};

// Fails, before the work of a run, if the file cannot hold what this command gives.
std::unique_ptr<ResultFile> OpenResultFile(const Options& options, const Session& session, const Pipeline& pipeline,
                                           InputFiles inputs);

// The kinds that it chooses from.
std::unique_ptr<ResultFile> OpenResultArrays(const std::string& path, const Feed& feed);
std::unique_ptr<ResultFile> OpenResultTable(const std::string& path, char separator, bool append);
std::unique_ptr<ResultFile> OpenResultSound(const std::string& path, const Session& session, const Feed& feed);
std::unique_ptr<ResultFile> OpenResultPictures(const std::string& path, bool is_folder, InputFiles inputs);

}  // namespace edgeinfer
