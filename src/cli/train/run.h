// One run of training, from its first or its resumed step to its last.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/options.h"
#include "cli/output/console.h"
#include "train/epochs.h"

namespace edgeinfer {

struct RunSettings {
  ei_train_config config;  // Without total_steps.
  int64_t epochs;
  int64_t batch_size;
  std::vector<std::string> trainable;
  // Otherwise it is a quick preparation, which prints nothing and is simply repeated after an interruption.
  bool is_main = true;
};

class TrainingRun {
 public:
  // Takes up the checkpoint, if that is of the same model, data and settings. It borrows the last three.
  TrainingRun(TrainableModel model, RunSettings settings, const Examples& examples, const DataSplit& split,
              const Options& options);

  // Fails on Ctrl-C and on a loss that is not finite, and then leaves a checkpoint.
  void Train();
  const Trainer& trainer() const { return *trainer_; }
  // On the items that were held back, or if there are none, on all.
  const Tally& outcome() const { return outcome_; }
  // Once the result is saved.
  void DropCheckpoint() const;

 private:
  std::string Fingerprint(TrainableModel& model) const;
  void TryToResume(const std::string& fingerprint);
  void TrainEpoch(Epochs& epochs, Tally& tally);
  void Save();

  RunSettings settings_;
  const Examples& examples_;
  const DataSplit& split_;
  const Options& options_;
  std::string checkpoint_;
  int64_t steps_per_epoch_;
  std::unique_ptr<Trainer> trainer_;
  std::optional<int64_t> saved_steps_;
  Stopwatch since_saving_;
  Tally outcome_;
};

std::string CheckpointPath(const Options& options);

}  // namespace edgeinfer
