// The data that a model is calibrated and judged on, with what the original gave for it.
#pragma once

#include <cstdio>
#include <memory>

#include "pipeline/options.h"

namespace edgeinfer {

struct Sample {
  std::vector<Tensor> inputs;  // For those of the model's inputs that have no default.
  std::vector<NamedTensor> outputs;
};

// Tells how much of a stage is done.
using Progress = std::function<void(std::string_view stage, size_t done, size_t total)>;

// The samples wait in a file without a name, so that memory does not grow with them. Of more than it has a use for, it
// keeps a choice that is the same every time.
class Samples {
 public:
  // Reads `options.inputs` as `run` does, and runs `original` on each item. The file lies in `folder`.
  Samples(Session& original, const PipelineOptions& options, const std::string& folder, const Progress& progress);

  size_t size() const { return kept_.size(); }
  size_t offered() const { return offered_; }
  Sample Load(size_t index) const;

 private:
  struct Stored {
    NamedTensor layout;  // Strings stay here whole.
    int64_t offset;
  };

  void ReadArrays(Session& original, const PipelineOptions& options, std::span<const std::string> files,
                  const Progress& progress);
  void ReadThroughPipeline(Session& original, const PipelineOptions& options, const Progress& progress);
  void Offer(const Session& original, std::span<const Tensor> inputs, std::span<const NamedTensor> outputs);
  Stored Store(const NamedTensor& named);

  std::string folder_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  int64_t file_bytes_ = 0;
  std::vector<std::vector<Stored>> kept_;  // Inputs, and then outputs.
  size_t input_count_ = 0;
  size_t offered_ = 0;
  uint64_t dice_ = 1;
};

// Copies, with sequences flattened.
std::vector<NamedTensor> RunSample(Session& session, const RunBounds& bounds, std::span<const Tensor> inputs);

}  // namespace edgeinfer
