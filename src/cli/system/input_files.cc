#include "cli/system/input_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "pipeline/inputs/folder.h"
#include "pipeline/recipe/model_folder.h"

namespace edgeinfer {

InputFiles::InputFiles(const Options& options) {
  // Both an input's name and a path may hold '=', so every reading of NAME=FILE counts.
  for (std::string_view argument : options.inputs) {
    for (size_t equals = 0; equals != std::string_view::npos; argument.remove_prefix(equals + 1)) {
      const std::string path(argument);
      std::error_code error;
      const bool is_folder = path != kStandardInput && std::filesystem::is_directory(path, error);
      for (const std::string& file : is_folder ? ListFolder(path, {}) : std::vector{path}) Add(file);
      equals = argument.find('=');
    }
  }
  Add(options.pipeline->labels_file);
  for (const std::string& file : FilesBesideModel(options.model)) Add(file);
}

void InputFiles::Add(const std::string& path) {
  struct stat status {};
  const bool exists = (path == kStandardInput ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status)) == 0;
  if (exists && S_ISREG(status.st_mode)) names_.try_emplace({status.st_dev, status.st_ino}, NameOfFile(path));
}

void InputFiles::RequireNotAmong(const std::string& output) const {
  struct stat status {};
  if (stat(output.c_str(), &status) != 0) return;
  if (const auto found = names_.find({status.st_dev, status.st_ino}); found != names_.end())
    Fail("{}: that could replace the input {}; save somewhere else", output, found->second);
}

}  // namespace edgeinfer
