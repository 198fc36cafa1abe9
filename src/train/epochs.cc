#include "train/epochs.h"

#include <algorithm>

#include "base/checked.h"

namespace edgeinfer {

std::optional<double> Tally::loss() const {
  return rows > 0 ? std::optional(total_loss / static_cast<double>(rows)) : std::nullopt;
}

std::optional<double> Tally::accuracy() const {
  return answers > 0 ? std::optional(static_cast<double>(right) / static_cast<double>(answers)) : std::nullopt;
}

int64_t FixedRows(const InputInfo& input) {
  return input.shape && !input.shape->empty() ? input.shape->front().size.value_or(0) : 0;
}

Epochs::Epochs(Trainer& trainer, const Examples& examples, const DataSplit& split, int64_t batch_size)
    : trainer_(trainer),
      examples_(examples),
      split_(split),
      batch_size_(ToSize(std::min(batch_size, examples.target.size()))) {
  for (size_t i = 0; i < examples.inputs.size(); ++i) {
    if (!examples.inputs[i].is_shared()) fixed_size_ = std::max(fixed_size_, ToSize(FixedRows(trainer.inputs()[i])));
  }
}

int64_t Epochs::StepsPerEpoch(const DataSplit& split, int64_t batch_size) {
  return CeilDiv<int64_t>(std::ssize(split.training), batch_size);
}

// Rows are repeated to make up a fixed size.
TrainingBatch Epochs::BatchOf(std::span<const int64_t> rows) const {
  std::vector<int64_t> filled(rows.begin(), rows.end());
  while (filled.size() < fixed_size_) filled.push_back(rows[filled.size() % rows.size()]);
  TrainingBatch batch{.target = examples_.target.Gather(filled)};
  for (const RowStore& input : examples_.inputs) batch.inputs.push_back(input.Gather(filled));
  return batch;
}

void Epochs::Step(Tally& tally) {
  const int64_t steps = trainer_.state().optimizer.steps;
  const int64_t per_epoch = StepsPerEpoch(split_, static_cast<int64_t>(batch_size_));
  if (shuffled_for_ != steps / per_epoch) {
    order_ = split_.training;
    Shuffle(order_, trainer_.state().config.seed, shuffled_for_ = steps / per_epoch);
  }
  const std::span rest = std::span(order_).subspan(ToSize(steps % per_epoch) * batch_size_);
  const std::span rows = rest.first(std::min(rest.size(), batch_size_));
  if (fixed_size_ == 0 || rows.size() <= fixed_size_) {
    const TrainingBatch batch = BatchOf(rows);
    return Count(batch.target, rows.size(), trainer_.Step(batch), tally);
  }
  trainer_.ResetGradients();
  for (size_t first = 0; first < rows.size(); first += fixed_size_) {
    const size_t count = std::min(fixed_size_, rows.size() - first);
    const TrainingBatch batch = BatchOf(rows.subspan(first, count));
    Count(batch.target, count,
          trainer_.Accumulate(batch, static_cast<double>(count) / static_cast<double>(rows.size())), tally);
  }
  trainer_.Update();
}

Tally Epochs::Evaluate(std::span<const int64_t> rows) {
  Tally tally;
  const size_t size = fixed_size_ > 0 ? fixed_size_ : batch_size_;
  for (size_t first = 0; first < rows.size(); first += size) {
    const size_t count = std::min(size, rows.size() - first);
    const TrainingBatch batch = BatchOf(rows.subspan(first, count));
    Count(batch.target, count, trainer_.Evaluate(batch), tally);
  }
  return tally;
}

void Epochs::Count(const Tensor& target, size_t rows, double loss, Tally& tally) const {
  tally.rows += static_cast<int64_t>(rows);
  tally.total_loss += loss * static_cast<double>(rows);
  const uint32_t kind = trainer_.state().config.loss;
  const auto* scores = trainer_.scores().data<float>();
  const int64_t items = target.count() / target.dim(0) * static_cast<int64_t>(rows);
  for (int64_t i = 0; kind == EI_LOSS_BCE_WITH_LOGITS && i < items; ++i) {
    ++tally.answers;
    if ((scores[i] > 0) == (target.Real(i) > 0.5)) ++tally.right;
  }
  if (kind != EI_LOSS_CROSS_ENTROPY) return;
  const AxisSplit split = SplitAround(trainer_.scores().shape(), trainer_.class_axis(), trainer_.class_axis() + 1);
  for (int64_t i = 0; i < items; ++i) {
    const int64_t label = target.Integer(i);
    if (label == kIgnoredLabel) continue;
    const float* line = scores + i / split.inner * split.extent * split.inner + i % split.inner;
    int64_t best = 0;
    for (int64_t c = 1; c < split.extent; ++c) best = line[c * split.inner] > line[best * split.inner] ? c : best;
    ++tally.answers;
    if (best == label) ++tally.right;
    ++tally.confusion[{label, best}];
  }
}

}  // namespace edgeinfer
