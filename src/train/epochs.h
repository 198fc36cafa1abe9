// Passes over stored examples. Where a run stands follows from its trainer's step count alone, so a checkpoint resumes
// it.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "train/examples.h"
#include "train/trainer.h"

namespace edgeinfer {

// Over some rows.
struct Tally {
  int64_t rows = 0;
  double total_loss = 0;
  int64_t answers = 0;  // Classes or yes-or-no decisions. None for the other losses.
  int64_t right = 0;
  std::map<std::pair<int64_t, int64_t>, int64_t> confusion;  // By the true class, and the one that was given.

  std::optional<double> loss() const;
  std::optional<double> accuracy() const;
};

class Epochs {
 public:
  // It borrows the first three.
  Epochs(Trainer& trainer, const Examples& examples, const DataSplit& split, int64_t batch_size);

  static int64_t StepsPerEpoch(const DataSplit& split, int64_t batch_size);

  // Takes the next batch. The last of an epoch may be smaller.
  void Step(Tally& tally);
  Tally Evaluate(std::span<const int64_t> rows);

 private:
  TrainingBatch BatchOf(std::span<const int64_t> rows) const;
  void Count(const Tensor& target, size_t rows, double loss, Tally& tally) const;

  Trainer& trainer_;
  const Examples& examples_;
  const DataSplit& split_;
  size_t batch_size_;
  size_t fixed_size_ = 0;  // Of a model that takes no other. A batch then runs in parts, whose gradients add up.
  int64_t shuffled_for_ = -1;
  std::vector<int64_t> order_;
};

// 0 if the first axis is free.
int64_t FixedRows(const InputInfo& input);

}  // namespace edgeinfer
