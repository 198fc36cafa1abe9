#include <algorithm>
#include <filesystem>

#include "cli/output/result_file.h"
#include "media/array/npy.h"
#include "media/array/npz.h"
#include "onnx/writer.h"
#include "pipeline/batch_axis.h"

namespace edgeinfer {
namespace {

void RequireJoinable(const std::string& path, const NamedTensor& output, const Tensor& first, size_t axis) {
  Require(CanStack(first, output.tensor, axis),
          "{}: output '{}' was {} and is now {}, so they cannot be joined; use --json", path, output.name, first,
          output.tensor);
}

// A .npy file that grows along its first axis, so that its content need not fit the memory.
class GrowingNpy {
 public:
  GrowingNpy(const std::string& path, const Tensor& first)
      : path_(path),
        file_(path),
        first_(first.dtype(), first.shape(), nullptr),
        shape_(first.rank() == 0 ? Shape{0} : first.shape()) {
    shape_[0] = 0;
    file_.Write(AsBytes(*NpyHeader(first_.dtype(), shape_)));
  }

  static bool CanHold(const std::string& path, const Tensor& first, size_t axis) {
    std::error_code error;
    return path.ends_with(".npy") && axis == 0 && NpyHeader(first.dtype(), {}) &&
           !std::filesystem::is_other(path, error);
  }

  void Add(const NamedTensor& output) {
    RequireJoinable(path_, output, first_, 0);
    file_.Write(output.tensor.byte_span());
    shape_[0] += output.tensor.rank() == 0 ? 1 : output.tensor.dim(0);
  }

  void Finish() {
    file_.RewriteStart(AsBytes(*NpyHeader(first_.dtype(), shape_)));
    file_.Commit();
  }

 private:
  std::string path_;
  AtomicFile file_;
  Tensor first_;
  Shape shape_;
};

// Joins the outputs of several inferences along their batch axis, or else their first. Of state, it keeps the last.
class ResultArrays : public ResultFile {
 public:
  ResultArrays(std::string path, const Feed& feed)
      : path_(std::move(path)),
        several_(feed.has_many_items()),
        names_files_(feed.is_series() && path_.ends_with(".npz")) {}

  void Add(const Answers& answers) override {
    const std::vector<NamedTensor>& outputs = path_.ends_with(".npz") ? answers.outputs_and_state : answers.outputs;
    Require(outputs.size() == 1 || path_.ends_with(".npz"), "{}: the output is a sequence; save it as .npz", path_);
    for (const Item& item : answers.items) {
      if (names_files_) files_.push_back(item.file);
    }
    const bool first = arrays_.empty();
    if (first) arrays_.resize(outputs.size());
    Require(outputs.size() == arrays_.size(), "{}: the number of outputs changes, so they cannot be joined; use --json",
            path_);
    for (size_t k = 0; k < outputs.size(); ++k) {
      const NamedTensor& output = outputs[k];
      Array& array = arrays_[k];
      array.name = output.name;
      // A single item does not always show its axis.
      const auto axis = answers.batch_axes.find(output.name);
      if (axis != answers.batch_axes.end() && (first || answers.item_count() > 1)) array.axis = axis->second;
      if (first && several_ && GrowingNpy::CanHold(path_, output.tensor, array.axis))
        growing_.emplace(path_, output.tensor);
      if (growing_) return growing_->Add(output);
      const auto is_this = [&](const NamedTensor& other) { return other.name == output.name; };
      if (std::none_of(answers.outputs.begin(), answers.outputs.end(), is_this)) array.parts.clear();
      array.parts.push_back(several_ ? output.tensor.Clone() : output.tensor);
      RequireJoinable(path_, output, array.parts[0], array.axis);
    }
  }

  void Finish() override {
    if (growing_) return growing_->Finish();
    std::vector<NamedTensor> outputs;
    outputs.reserve(arrays_.size());
    for (const auto& [name, axis, parts] : arrays_)
      outputs.push_back({name, parts.size() == 1 ? parts[0] : Stacked(parts, 0, axis)});
    if (names_files_) {
      std::string name = "file";
      while (
          std::any_of(outputs.begin(), outputs.end(), [&](const NamedTensor& output) { return output.name == name; }))
        name += '_';
      outputs.push_back({name, Tensor::FromStrings(files_)});
    }
    const std::string bytes = InContext([&] { return path_; },
                                        [&] {
                                          return path_.ends_with(".npz")   ? EncodeNpz(outputs)
                                                 : path_.ends_with(".npy") ? EncodeNpy(outputs[0].tensor)
                                                                           : SerializeTensorProto(outputs[0]);
                                        });
    WriteFileAtomically(path_, AsBytes(bytes));
  }

 private:
  struct Array {
    std::string name;
    size_t axis = 0;
    std::vector<Tensor> parts;
  };

  std::string path_;
  bool several_;
  bool names_files_;
  std::vector<std::string> files_;  // One for each item.
  std::vector<Array> arrays_;
  std::optional<GrowingNpy> growing_;
};

}  // namespace

std::unique_ptr<ResultFile> OpenResultArrays(const std::string& path, const Feed& feed) {
  return std::make_unique<ResultArrays>(path, feed);
}

}  // namespace edgeinfer
