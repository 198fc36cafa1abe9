#include "cli/output/result_file.h"

#include <algorithm>
#include <filesystem>

#include "media/array/npy.h"
#include "media/array/npz.h"
#include "media/text/text_file.h"
#include "onnx/writer.h"
#include "pipeline/batch_axis.h"

namespace edgeinfer {
namespace {

namespace fs = std::filesystem;

// Joins the outputs of several inferences along their first axis. Of state, it keeps the last.
class ResultArrays : public ResultFile {
 public:
  ResultArrays(std::string path, bool several) : path_(std::move(path)), several_(several) {}

  void Add(const RunResults& results) override {
    const std::vector<NamedTensor>& outputs = path_.ends_with(".npz") ? results.outputs_and_state : results.outputs;
    Require(outputs.size() == 1 || path_.ends_with(".npz"), "{}: the output is a sequence; save it as .npz", path_);
    if (names_.empty()) {
      for (const NamedTensor& output : outputs) names_.push_back(output.name);
      parts_.resize(outputs.size());
    }
    Require(outputs.size() == names_.size(), "{}: the number of outputs changes, so they cannot be joined; use --json",
            path_);
    for (size_t k = 0; k < outputs.size(); ++k) {
      const auto is_this = [&](const NamedTensor& other) { return other.name == names_[k]; };
      if (std::none_of(results.outputs.begin(), results.outputs.end(), is_this)) parts_[k].clear();
      const Tensor& tensor = parts_[k].emplace_back(several_ ? outputs[k].tensor.Clone() : outputs[k].tensor);
      Require(CanStack(parts_[k][0], tensor),
              "{}: output '{}' was {} and is now {}, so they cannot be joined; use --json", path_, names_[k],
              parts_[k][0], tensor);
    }
  }

  void Finish() override {
    std::vector<NamedTensor> outputs;
    for (size_t k = 0; k < names_.size(); ++k)
      outputs.push_back({names_[k], parts_[k].size() == 1 ? parts_[k][0] : Stacked(parts_[k])});
    const std::string bytes = InContext([&] { return path_; },
                                        [&] {
                                          return path_.ends_with(".npz")   ? EncodeNpz(outputs)
                                                 : path_.ends_with(".npy") ? EncodeNpy(outputs[0].tensor)
                                                                           : SerializeTensorProto(outputs[0]);
                                        });
    WriteFileAtomically(path_, AsBytes(bytes));
  }

 private:
  std::string path_;
  bool several_;
  std::vector<std::string> names_;
  std::vector<std::vector<Tensor>> parts_;
};

void RequireNoInputIsReplaced(const std::string& path, bool is_folder, const Feed& feed) {
  for (const std::string& file : feed.files()) {
    std::error_code error;
    const fs::path input = is_folder ? fs::absolute(file, error).parent_path() : fs::path(file);
    Require(!fs::equivalent(input, path, error), "{}: that could replace the input {}; save somewhere else", path,
            file);
  }
}

}  // namespace

std::unique_ptr<ResultFile> OpenResultFile(const std::string& path, const Session& session, const Feed& feed,
                                           const Recipe& recipe) {
  if (path.ends_with(".npz") || path.ends_with(".npy") || path.ends_with(".pb")) {
    size_t outputs = 0;
    for (size_t k = 0; k < session.outputs().size(); ++k) outputs += feed.state().IsOutput(k) ? 0 : 1;
    Require(path.ends_with(".npz") || outputs == 1 || session.outputs().size() == 1,
            "{}: it can hold one tensor, but the model has {} outputs; save them as .npz", path,
            session.outputs().size());
    Require(!feed.is_live(),
            "{}: a stream's outputs would fill the memory; save them as .csv, or redirect the JSON lines", path);
    return std::make_unique<ResultArrays>(path, feed.has_many_items());
  }
  std::error_code error;
  const bool is_folder = path.ends_with('/') || fs::is_directory(path, error);
  RequireNoInputIsReplaced(path, is_folder, feed);
  if (!is_folder && HasTableEnding(path)) return OpenResultTable(path, Lowercase(path).ends_with(".tsv") ? '\t' : ',');
  Require(is_folder || Lowercase(path).ends_with(".png"),
          "{}: results can be saved as .npz, .npy, .pb, .csv, .tsv or .png, or drawn into a FOLDER/; use one of these "
          "endings",
          path);
  Require(recipe.decode && recipe.decode != Decoding::kCtc,
          "{}: there is nothing to draw; add --decode boxes or --decode mask", path);
  Require(is_folder || feed.files().size() <= 1,
          "{}: it can hold one picture, but there are {}; name a folder, as in -o drawn/", path, feed.files().size());
  return OpenResultPictures(path, is_folder);
}

}  // namespace edgeinfer
