// Trains one model, for one caller at a time.
//
// A pass runs the training graph in a session, which reads the weights where they lie. Only once it has succeeded, and
// its gradients are finite, does the optimizer update them in place. So a call that fails leaves them whole, which a
// session's own state could promise only with a second copy of everything.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "runtime/cancellation.h"
#include "runtime/session.h"
#include "train/checkpoint.h"
#include "train/trainable_model.h"

namespace edgeinfer {

struct TrainingBatch {
  std::vector<Tensor> inputs;  // One for each of Trainer::inputs().
  Tensor target;
};

class Trainer {
 public:
  // Without names, every learned weight is trained. `threads` is 0 for every usable core. Errors name the model.
  Trainer(TrainableModel model, const ei_train_config& config, std::optional<std::vector<std::string>> trainable,
          std::vector<std::string> reported, int threads);
  Trainer(const std::string& checkpoint, int threads);
  ~Trainer();

  const TrainingState& state() const { return state_; }
  const std::string& name() const { return name_; }
  const std::vector<InputInfo>& inputs() const { return inputs_; }
  // The trainable ones, the statistics of BatchNormalization, and then the other float32 initializers.
  const std::vector<NamedTensor>& weights() const { return weights_; }
  std::span<const NamedTensor> trainable() const { return std::span(weights_).first(state_.trainable.size()); }
  std::span<const NamedTensor> statistics() const {
    return std::span(weights_).subspan(trainable().size(), statistic_count_);
  }
  size_t class_axis() const { return class_axis_; }

  // Each returns the loss. Step() and Accumulate() throw Diverged if that is not finite.
  double Step(const TrainingBatch& batch);
  double ComputeGradients(const TrainingBatch& batch);
  // Adds `share` times the gradients to their sum.
  double Accumulate(const TrainingBatch& batch, double share = 1);
  double Evaluate(const TrainingBatch& batch);
  // With the sum, which stays.
  void Update();
  void ResetGradients();

  // These last until the next pass. A weight without an effect on the loss has an undefined gradient.
  const std::vector<Tensor>& gradients() const { return shows_sum_ ? sums_ : gradients_; }
  const Tensor& scores() const { return scores_; }
  const std::vector<Tensor>& reported() const { return reported_; }

  void SetWeight(size_t index, const Tensor& value);
  void SetLearningRate(double rate);
  void SetThreads(int threads);
  void SetNotes(std::string notes) { state_.notes = std::move(notes); }
  Cancellation& cancellation() { return cancellation_; }
  // The session of the training passes, for its profile.
  Session& session();

  void SaveCheckpoint(const std::string& path, bool with_optimizer = true) const;
  void Export(const std::string& path, const std::vector<std::string>& outputs = {}) const;

 private:
  void Start(int threads);
  void ListWeights();
  std::unique_ptr<Session> MakeSession(bool evaluates);
  Tensor FlatTarget(const Tensor& target) const;
  Dims ExpectedScores(const TrainingBatch& batch) const;
  void CheckTarget(const Tensor& target, const Dims& scores) const;
  double Pass(const TrainingBatch& batch, bool evaluates);
  double FinitePass(const TrainingBatch& batch);
  void FinishPass();
  void RequireNotSource(const std::string& path) const;

  TrainingState state_;
  std::string name_;
  ModelSource origin_;
  bool was_resumed_ = false;
  std::vector<InputInfo> inputs_;
  std::vector<NamedTensor> weights_;
  std::set<const std::byte*> weight_memory_;
  size_t statistic_count_ = 0;
  std::vector<NamedTensor> moving_statistics_;  // Those that follow the batches.
  TensorType score_type_;
  std::vector<TensorType> input_types_;
  size_t class_axis_ = 1;
  std::vector<bool> has_gradient_;

  std::unique_ptr<ThreadPool> threads_;  // The optimizer's.
  std::unique_ptr<Session> training_;
  std::unique_ptr<Session> evaluation_;
  Cancellation cancellation_;

  Tensor scores_;
  std::vector<Tensor> reported_;
  std::vector<Tensor> gradients_;
  std::vector<Tensor> new_statistics_;
  std::vector<Tensor> sums_;
  bool shows_sum_ = false;
};

// The batch does not fit the model.
class BadBatch : public Error {
 public:
  using Error::Error;
};

}  // namespace edgeinfer
