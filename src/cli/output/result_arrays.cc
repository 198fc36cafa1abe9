#include <algorithm>

#include "cli/output/result_file.h"
#include "media/array/npy.h"
#include "media/array/npz.h"
#include "onnx/writer.h"
#include "pipeline/batch_axis.h"

namespace edgeinfer {
namespace {

// Joins the outputs of several inferences along their batch axis, or else their first. Of state, it keeps the last.
class ResultArrays : public ResultFile {
 public:
  ResultArrays(std::string path, bool several) : path_(std::move(path)), several_(several) {}

  void Add(const Answers& answers) override {
    const std::vector<NamedTensor>& outputs = path_.ends_with(".npz") ? answers.outputs_and_state : answers.outputs;
    Require(outputs.size() == 1 || path_.ends_with(".npz"), "{}: the output is a sequence; save it as .npz", path_);
    if (names_.empty()) {
      for (const NamedTensor& output : outputs) names_.push_back(output.name);
      parts_.resize(outputs.size());
      axes_.resize(outputs.size());
    }
    Require(outputs.size() == names_.size(), "{}: the number of outputs changes, so they cannot be joined; use --json",
            path_);
    for (size_t k = 0; k < outputs.size(); ++k) {
      const auto is_this = [&](const NamedTensor& other) { return other.name == names_[k]; };
      if (std::none_of(answers.outputs.begin(), answers.outputs.end(), is_this)) parts_[k].clear();
      const Tensor& tensor = parts_[k].emplace_back(several_ ? outputs[k].tensor.Clone() : outputs[k].tensor);
      if (const auto axis = answers.batch_axes.find(names_[k]);
          axis != answers.batch_axes.end() && (parts_[k].size() == 1 || answers.item_count() > 1))
        axes_[k] = axis->second;
      Require(CanStack(parts_[k][0], tensor, axes_[k]),
              "{}: output '{}' was {} and is now {}, so they cannot be joined; use --json", path_, names_[k],
              parts_[k][0], tensor);
    }
  }

  void Finish() override {
    std::vector<NamedTensor> outputs;
    for (size_t k = 0; k < names_.size(); ++k)
      outputs.push_back({names_[k], parts_[k].size() == 1 ? parts_[k][0] : Stacked(parts_[k], 0, axes_[k])});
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
  std::vector<size_t> axes_;
  std::vector<std::vector<Tensor>> parts_;
};

}  // namespace

std::unique_ptr<ResultFile> OpenResultArrays(const std::string& path, bool several) {
  return std::make_unique<ResultArrays>(path, several);
}

}  // namespace edgeinfer
