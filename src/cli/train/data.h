// From the argument DATA to stored examples. Everything is read, and so checked, before training starts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/train/options.h"
#include "pipeline/options.h"
#include "train/examples.h"

namespace edgeinfer {

struct DataRequest {
  const TrainOptions& options;
  const PipelineOptions& pipeline;
  // For inference. With class folders it is the trunk.
  Session& session;
  std::string spill_folder;
};

struct TrainingData {
  Examples examples;
  Labels labels;                     // The classes' names, if the data gives them.
  std::vector<std::string> columns;  // Those of a table that are inputs, as --columns takes them.
  std::vector<int64_t> lines;        // Of a table, per row.
};

struct ClassFolders {
  // Fails on a class without files.
  explicit ClassFolders(const std::string& folder);

  Labels names;
  std::vector<std::string> paths;
};

struct FolderData {
  Examples features;  // What the trunk makes of each item.
  std::optional<Examples> items;
};

FolderData ReadClassFolders(const ClassFolders& folders, const DataRequest& request, bool keeps_items);
TrainingData ReadArrays(const DataRequest& request);
TrainingData ReadTable(const DataRequest& request);

// With a store for each input that has no default.
Examples NoExamples(const DataRequest& request);
std::vector<size_t> RequiredInputs(const Session& session);
// Fails, naming the row, on NaN or an infinity. `first_row` counts those that came before.
void RequireFinite(const Tensor& rows, int64_t first_row);

// Chooses the loss, unless a flag has, and checks the target against it and against the model's output. One-hot rows
// become class numbers.
uint32_t FitTargetToLoss(TrainingData& data, const DataRequest& request, bool ends_in_sigmoid);

}  // namespace edgeinfer
