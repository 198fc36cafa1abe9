#include "train/trainer.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/file.h"
#include "graph/clone.h"
#include "kernels/platform/cpu.h"
#include "onnx/writer.h"
#include "ops/validator.h"
#include "runtime/load.h"
#include "train/config.h"

namespace edgeinfer {
namespace {

// SplitMix64's last step, in 62 bits, so that each Dropout can add a number of its own.
int64_t KeyOf(uint64_t seed, int64_t pass) {
  uint64_t x = seed * 0xd1342543de82ef95 + static_cast<uint64_t>(pass + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return static_cast<int64_t>((x ^ x >> 31) >> 2);
}

// The same sizes, but for axes of size 1. An unknown size fits any.
bool HasSizes(std::span<const int64_t> shape, std::span<const Dim> expected) {
  if (!shape.empty() && !expected.empty() && !expected[0].DiffersFrom(shape[0]) &&
      HasSizes(shape.subspan(1), expected.subspan(1)))
    return true;
  if (!shape.empty() && shape[0] == 1) return HasSizes(shape.subspan(1), expected);
  if (!expected.empty() && !expected[0].DiffersFrom(1)) return HasSizes(shape, expected.subspan(1));
  return shape.empty() && expected.empty();
}

template <typename Body>
decltype(auto) CheckingBatch(const std::string& model, const Body& body) {
  try {
    return body();
  } catch (const OutOfMemory&) {
    throw;
  } catch (const Error& error) {
    throw BadBatch(fmt::format("{}: {}", model, error.what()));
  }
}

}  // namespace

Trainer::Trainer(TrainableModel model, const ei_train_config& config, std::optional<std::vector<std::string>> trainable,
                 std::vector<std::string> reported, int threads)
    : state_{.config = config,
             .trainable = trainable ? std::move(*trainable) : model.WeightsOfLast(),
             .reported = std::move(reported)},
      name_(model.name),
      origin_(model.origin) {
  state_.model = std::move(model.model);
  Start(threads);
}

Trainer::Trainer(const std::string& checkpoint, int threads)
    : state_(ReadCheckpoint(checkpoint)),
      name_(checkpoint),
      origin_(ModelSource::FromFile(checkpoint).Closed()),
      was_resumed_(true) {
  Start(threads);
}

Trainer::~Trainer() = default;

void Trainer::Start(int threads) {
  CheckTrainConfig(state_.config);
  SetThreads(threads);
  InContext([&] { return name_; }, [&] { ListWeights(); });
  for (const Value* input : state_.model.graph->inputs()) {
    if (input->initializer() == nullptr) inputs_.push_back({*input->declared});
  }
  gradients_.resize(state_.trainable.size());
  sums_.resize(state_.trainable.size());
  session();
}

void Trainer::SetThreads(int threads) {
  Require(threads >= 0 && threads <= kMostThreads, "the thread count must lie between 0 and {}", kMostThreads);
  threads_ = std::make_unique<ThreadPool>(threads > 0 ? threads : std::min(UsableCores(), kMostThreads));
  for (std::unique_ptr<Session>* runner : {&training_, &evaluation_}) {
    if (*runner) *runner = std::make_unique<Session>((*runner)->model(), threads_->size());
  }
}

void Trainer::ListWeights() {
  Graph& graph = *state_.model.graph;
  const std::map<std::string, Value*> stored = StoredWeights(graph);
  const std::vector<std::string> statistics = BatchNormStatistics(graph);
  std::set<std::string> listed;
  const auto list = [&](const std::string& name) {
    const bool is_new = listed.insert(name).second;
    if (is_new) weights_.push_back({name, *stored.at(name)->initializer()});
    return is_new;
  };
  Require(!state_.trainable.empty(),
          "there is no float32 weight to train; a quantized or float16 model can only get a new last layer, from "
          "`edgeinfer train` with folders of classes");
  for (const std::string& name : state_.trainable) {
    Require(stored.contains(name),
            "it has no weight '{}'. An export that folds constants renames some; `edgeinfer train --list-weights` "
            "shows them",
            name);
    const DType dtype = stored.at(name)->initializer()->dtype();
    Require(dtype == DType::kFloat32, "the weight '{}' is {}, and only float32 can be trained", name, dtype);
    Require(std::ranges::find(statistics, name) == statistics.end(),
            "'{}' is a statistic of BatchNormalization, which has no gradient; train batch_norm instead", name);
    Require(list(name), "the weight '{}' is named twice", name);
    weight_memory_.insert(weights_.back().tensor.bytes());
  }
  statistic_count_ = static_cast<size_t>(std::ranges::count_if(statistics, list));
  for (const auto& [name, value] : stored) {
    if (value->initializer()->dtype() == DType::kFloat32) list(name);
  }
  for (const std::string& name : TrainedStatistics(graph, static_cast<BatchNormMode>(state_.config.batch_norm)))
    moving_statistics_.push_back({name, *stored.at(name)->initializer()});
}

std::unique_ptr<Session> Trainer::MakeSession(bool evaluates) {
  TrainingGraphOptions options{.loss = static_cast<LossKind>(state_.config.loss),
                               .batch_norm = static_cast<BatchNormMode>(state_.config.batch_norm),
                               .trainable = state_.trainable,
                               .reported = state_.reported,
                               .evaluates = evaluates};
  for (const NamedTensor& statistic : moving_statistics_) options.statistics.push_back(statistic.name);
  TrainingGraph graph = InContext([&] { return name_; },
                                  [&] {
                                    Model model = CloneModel(state_.model);
                                    Diagnosis diagnosis;
                                    ExpandAndValidate(model, diagnosis);
                                    diagnosis.RequireRunnable();
                                    return MakeTrainingGraph(std::move(model), options);
                                  });
  if (!evaluates) {
    score_type_ = graph.scores;
    input_types_ = graph.inputs;
    class_axis_ = static_cast<size_t>(graph.class_axis);
    has_gradient_ = graph.has_gradient;
  }
  return std::make_unique<Session>(
      std::make_shared<const LoadedModel>(std::move(graph.model), TransformConfig(), KernelOptions(), origin_),
      threads_->size());
}

Session& Trainer::session() {
  if (!training_) training_ = MakeSession(/*evaluates=*/false);
  return *training_;
}

Tensor Trainer::FlatTarget(const Tensor& target) const {
  if (state_.config.loss == EI_LOSS_MODEL_OUTPUT) return {DType::kFloat32, {0}};
  Require(target.defined(), "the target is missing");
  Require(kArithmetic.contains(target.dtype()), "the target must hold numbers, but is {}", target.dtype());
  Require(target.count() > 0, "the batch is empty");
  const bool has_labels = state_.config.loss == EI_LOSS_CROSS_ENTROPY;
  for (int64_t i = 0; has_labels && IsFloat(target.dtype()) && i < target.count(); ++i) {
    Require(target.Real(i) == std::floor(target.Real(i)), "cross entropy takes class numbers, but the target holds {}",
            target.Real(i));
  }
  const DType dtype = has_labels ? DType::kInt64 : DType::kFloat32;
  return (target.dtype() == dtype ? target : target.ConvertedTo(dtype)).Reshaped({target.count()});
}

// As far as that is known before the run.
Dims Trainer::ExpectedScores(const TrainingBatch& batch) const {
  Dims scores = score_type_.shape.value_or(Dims());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Dims input = input_types_[i].shape.value_or(Dims());
    for (size_t axis = 0; axis < input.size(); ++axis)
      std::replace(scores.begin(), scores.end(), input[axis], Dim(batch.inputs[i].dim(axis)));
  }
  return scores;
}

void Trainer::CheckTarget(const Tensor& target, const Dims& scores) const {
  if (state_.config.loss == EI_LOSS_MODEL_OUTPUT) return;
  const bool has_labels = state_.config.loss == EI_LOSS_CROSS_ENTROPY;
  Dims expected = scores;
  if (has_labels) expected.erase(expected.begin() + static_cast<ptrdiff_t>(class_axis_));
  Require(HasSizes(target.shape(), expected), "the target has shape {}, but the output {} needs {}{}", target.shape(),
          scores, expected, has_labels ? ": a class number for each item" : "");
  for (int64_t i = 0; has_labels && scores[class_axis_].is_number() && i < target.count(); ++i) {
    const double label = target.Real(i);
    const int64_t classes = scores[class_axis_].number();
    Require((label >= 0 && label < static_cast<double>(classes)) || label == kIgnoredLabel,
            "label {} of item {} is out of range: the model has {} classes, numbered from 0", label, i, classes);
  }
}

double Trainer::Pass(const TrainingBatch& batch, bool evaluates) {
  EI_ASSERT(batch.inputs.size() == inputs_.size());
  if (evaluates && !evaluation_) evaluation_ = MakeSession(/*evaluates=*/true);
  Session& runner = evaluates ? *evaluation_ : session();
  std::vector<Tensor> arguments = batch.inputs;
  CheckingBatch(name_, [&] {
    for (size_t i = 0; i < inputs_.size(); ++i) CheckInput(inputs_[i], batch.inputs[i]);
    arguments.push_back(FlatTarget(batch.target));
    CheckTarget(batch.target, ExpectedScores(batch));
  });
  const int64_t key = KeyOf(state_.config.seed, state_.passes);
  arguments.push_back(Tensor::FromInts({&key, 1}).Reshaped({}));
  for (const NamedTensor& weight : trainable()) arguments.push_back(weight.tensor);
  for (const NamedTensor& statistic : moving_statistics_) arguments.push_back(statistic.tensor);

  // These would keep the old arena alive beside a larger one.
  scores_ = {};
  reported_.clear();
  if (!evaluates) {
    std::ranges::fill(gradients_, Tensor());
    new_statistics_.clear();
  }
  const std::span<const Tensor* const> results = runner.Run(arguments, &cancellation_);
  CheckingBatch(name_, [&] { CheckTarget(batch.target, ToDims(results[1]->shape())); });
  auto next = results.begin() + 1;
  scores_ = **next++;
  while (reported_.size() < state_.reported.size()) reported_.push_back(**next++);
  for (size_t k = 0; !evaluates && k < gradients_.size(); ++k) {
    if (!has_gradient_[k]) continue;
    const Tensor& gradient = **next++;
    // The graph may simplify a gradient to another weight itself, which the update is about to change.
    gradients_[k] = weight_memory_.contains(gradient.bytes()) ? gradient.Clone() : gradient;
  }
  while (next != results.end()) new_statistics_.push_back(**next++);
  return results[0]->Real(0);
}

double Trainer::FinitePass(const TrainingBatch& batch) {
  const double loss = Pass(batch, /*evaluates=*/false);
  if (!std::isfinite(loss))
    throw Diverged(fmt::format("{}: the loss is {}", name_, std::isnan(loss) ? "NaN" : "infinite"));
  if (!std::isfinite(GradientNorm(new_statistics_, *threads_)))
    throw Diverged(fmt::format("{}: a statistic of BatchNormalization is not finite", name_));
  return loss;
}

void Trainer::FinishPass() {
  for (size_t k = 0; k < moving_statistics_.size(); ++k) {
    if (new_statistics_[k].bytes() != moving_statistics_[k].tensor.bytes())
      moving_statistics_[k].tensor.CopyFrom(new_statistics_[k]);
  }
  ++state_.passes;
}

double Trainer::Step(const TrainingBatch& batch) {
  const double loss = FinitePass(batch);
  shows_sum_ = false;
  UpdateWeights(state_.config, std::span(weights_).first(gradients_.size()), gradients_, state_.optimizer, *threads_);
  FinishPass();
  return loss;
}

double Trainer::ComputeGradients(const TrainingBatch& batch) {
  shows_sum_ = false;
  return Pass(batch, /*evaluates=*/false);
}

double Trainer::Accumulate(const TrainingBatch& batch, double share) {
  const double loss = FinitePass(batch);
  std::vector<Tensor> sums = sums_;
  for (size_t k = 0; k < sums.size(); ++k) {
    if (has_gradient_[k] && !sums[k].defined()) sums[k] = Tensor::Zeros(DType::kFloat32, weights_[k].tensor.shape());
  }
  sums_ = std::move(sums);
  for (size_t k = 0; k < sums_.size(); ++k) {
    if (has_gradient_[k]) AddScaled(sums_[k], gradients_[k], share);
  }
  shows_sum_ = true;
  FinishPass();
  return loss;
}

double Trainer::Evaluate(const TrainingBatch& batch) { return Pass(batch, /*evaluates=*/true); }

void Trainer::Update() {
  Require(std::ranges::any_of(sums_, &Tensor::defined), "{}: no gradients have been accumulated since the last reset",
          name_);
  UpdateWeights(state_.config, std::span(weights_).first(sums_.size()), sums_, state_.optimizer, *threads_);
}

void Trainer::ResetGradients() {
  std::ranges::fill(sums_, Tensor());
  shows_sum_ = true;
}

void Trainer::SetWeight(size_t index, const Tensor& value) {
  Tensor& weight = weights_[index].tensor;
  Require(weight.SameTypeAndShape(value), "{}: the weight '{}' is {}, not {}", name_, weights_[index].name, weight,
          value);
  if (weight == value) return;
  weight.CopyFrom(value);
  if (index < state_.trainable.size()) return;
  // The kernels have packed what was frozen.
  training_.reset();
  evaluation_.reset();
}

void Trainer::SetLearningRate(double rate) {
  ei_train_config config = state_.config;
  config.learning_rate = rate;
  CheckTrainConfig(config);
  state_.config = config;
}

void Trainer::RequireNotSource(const std::string& path) const {
  for (const ModelFile& file : origin_.files())
    Require(!SameFile(path, file.path), "{}: the model was read from this file; choose another name", path);
}

void Trainer::SaveCheckpoint(const std::string& path, bool with_optimizer) const {
  if (!was_resumed_) RequireNotSource(path);
  WriteCheckpoint(state_, path, with_optimizer);
}

void Trainer::Export(const std::string& path, const std::vector<std::string>& outputs) const {
  RequireNotSource(path);
  Model model = InContext([&] { return name_; }, [&] { return ForInference(state_.model, outputs); });
  SaveModel(model, path);
}

}  // namespace edgeinfer
