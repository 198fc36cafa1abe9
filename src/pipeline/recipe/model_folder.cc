#include "pipeline/recipe/model_folder.h"

#include <algorithm>
#include <filesystem>

#include "base/parse.h"
#include "base/text.h"
#include "media/text/text_file.h"
#include "pipeline/recipe/hub_config.h"

namespace edgeinfer {
namespace {

namespace fs = std::filesystem;

bool IsPlainFile(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

}  // namespace

std::string FindModelFile(const std::string& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return path;
  std::vector<std::string> found;
  for (const fs::path& folder : {fs::path(path), fs::path(path) / "onnx"}) {
    if (IsPlainFile(folder / "model.onnx")) return folder / "model.onnx";
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      const std::string name = Lowercase(entry->path().filename().native());
      if (name.ends_with(".onnx") && !name.starts_with('.')) found.push_back(entry->path());
    }
  }
  std::sort(found.begin(), found.end());
  Require(!found.empty(), "{}: it is a folder, and holds no .onnx file; name the model's file", path);
  if (found.size() > 1) Fail("{}: it holds several models; name one of {}", path, Join(found, ", "));
  return found[0];
}

// Links are not followed, because in a Hugging Face cache they lead to files without names.
std::vector<std::string> FilesBesideModel(const std::string& model_file) {
  if (!IsPlainFile(model_file)) return {};
  const fs::path folder = fs::path(model_file).parent_path();
  const bool in_subfolder = fs::absolute(model_file).lexically_normal().parent_path().filename() == "onnx";
  std::vector<std::string> files;
  for (const char* name : {"config.json", "preprocessor_config.json"}) {
    if (IsPlainFile(folder / name)) {
      files.push_back(folder / name);
    } else if (in_subfolder && IsPlainFile(folder / ".." / name)) {
      files.push_back(folder / ".." / name);
    }
  }
  return files;
}

PublishedRecipe ReadFilesBesideModel(const std::string& model_file) {
  PublishedRecipe published;
  for (const std::string& file : FilesBesideModel(model_file)) {
    try {
      const JsonValue config = ParseJson(DecodeText(FileBytes(file).bytes()));
      const Recipe recipe = file.ends_with("preprocessor_config.json") ? RecipeFromPreprocessorConfig(config)
                                                                       : RecipeFromModelConfig(config);
      CheckRecipe(recipe);
      if (HasFlags(recipe)) published.files.push_back(file);
      published.recipe = Combined(published.recipe, recipe);
    } catch (const Error& error) {
      published.fault = fmt::format("{}: {}", file, error.what());
    }
  }
  return published;
}

}  // namespace edgeinfer
