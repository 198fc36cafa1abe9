// Which axis of each output counts the items of a batch. An LSTM's state has it second, and a size alone cannot tell:
// two layers look like two rows.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "pipeline/inputs/feed.h"

namespace edgeinfer {

using BatchAxes = std::map<std::string, size_t>;  // By output. One that is not there belongs to the whole batch.

class BatchSplit {
 public:
  explicit BatchSplit(const Session& session) : session_(session) {}

  // Goes by the names of the axes. Where they do not tell, it runs one item alone, once, and compares the shapes.
  // Fails if a table is run in parts, and its rows affect each other.
  BatchAxes Find(const Inference& inference, std::span<const NamedTensor> outputs, const PipelineOptions& options);

 private:
  std::optional<size_t> NamedAxis(const Inference& inference, const NamedTensor& output) const;
  void RunLastItemAlone(const Inference& inference, const PipelineOptions& options);
  std::optional<size_t> AxisOf(const Inference& inference, const NamedTensor& output) const;
  void RequireIndependentRows(const Inference& inference, std::span<const NamedTensor> outputs,
                              const BatchAxes& axes) const;

  const Session& session_;
  bool tried_alone_ = false;
  bool checked_rows_ = false;
  std::map<std::string, Tensor> alone_;
};

}  // namespace edgeinfer
