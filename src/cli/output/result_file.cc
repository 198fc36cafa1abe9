#include "cli/output/result_file.h"

#include <filesystem>

#include "base/parse.h"
#include "media/text/text_file.h"

namespace edgeinfer {
namespace {

namespace fs = std::filesystem;

// A drawing is named after its picture, and the next run would take it for one.
void RequireAnotherFolder(const std::string& folder, const Feed& feed) {
  for (const std::string& file : feed.files()) {
    std::error_code error;
    Require(file == kStandardInput || !fs::equivalent(fs::absolute(file, error).parent_path(), folder, error),
            "{}: that could replace the input {}; save somewhere else", folder, file);
  }
}

}  // namespace

std::unique_ptr<ResultFile> OpenResultFile(const Options& options, const Session& session, const Pipeline& pipeline,
                                           InputFiles inputs) {
  const std::string& path = options.output;
  const std::string ending = Lowercase(fs::path(path).extension().native());
  const Feed& feed = pipeline.feed();
  const Recipe& recipe = pipeline.recipe();
  inputs.RequireNotAmong(path);
  if (path.ends_with(".npz") || path.ends_with(".npy") || path.ends_with(".pb")) {
    size_t outputs = 0;
    for (size_t k = 0; k < session.outputs().size(); ++k) outputs += feed.state().IsOutput(k) ? 0 : 1;
    Require(path.ends_with(".npz") || outputs == 1 || session.outputs().size() == 1,
            "{}: it can hold one tensor, but the model has {} outputs; save them as .npz", path,
            session.outputs().size());
    Require(!feed.is_stream(),
            "{}: a stream's outputs would fill the memory; save them as .csv, or redirect the JSON lines", path);
    return OpenResultArrays(path, feed);
  }
  if (ending == ".wav") return OpenResultSound(path, session, feed);
  std::error_code error;
  const bool is_folder = path.ends_with('/') || fs::is_directory(path, error);
  if (is_folder) RequireAnotherFolder(path, feed);
  if (!is_folder && HasTableEnding(path)) return OpenResultTable(path, ending == ".tsv" ? '\t' : ',', options.append);
  Require(is_folder || ending == ".png" || ending == ".jpg" || ending == ".jpeg",
          "{}: results can be saved as .npz, .npy, .pb, .csv, .tsv, .wav, .png or .jpg, or drawn into a FOLDER/; use "
          "one of these "
          "endings",
          path);
  Require(recipe.decode && recipe.decode != Decoding::kCtc,
          "{}: there is nothing to draw; add --decode boxes, mask or depth", path);
  Require(is_folder || feed.files().size() <= 1,
          "{}: it can hold one picture, but there are {}; name a folder, as in -o drawn/", path, feed.files().size());
  return OpenResultPictures(path, is_folder, std::move(inputs));
}

}  // namespace edgeinfer
