#include "cli/train/run.h"

#include <cmath>
#include <filesystem>

#include "cli/output/profile_report.h"
#include "cli/system/interruption.h"
#include "cli/train/options.h"
#include "cli/train/report.h"

namespace edgeinfer {
namespace {

// An SD card wears with each write, and a power cut should cost little.
constexpr double kCheckpointSeconds = 60;

}  // namespace

std::string CheckpointPath(const Options& options) {
  return options.train->checkpoint.empty() ? options.output + ".checkpoint" : options.train->checkpoint;
}

TrainingRun::TrainingRun(TrainableModel model, RunSettings settings, const Examples& examples, const DataSplit& split,
                         const Options& options)
    : settings_(std::move(settings)),
      examples_(examples),
      split_(split),
      options_(options),
      checkpoint_(CheckpointPath(options)),
      steps_per_epoch_(Epochs::StepsPerEpoch(split, settings_.batch_size)) {
  ei_train_config& config = settings_.config;
  config.total_steps = CheckedMul(settings_.epochs, steps_per_epoch_);
  Require(config.warmup_steps < config.total_steps, "--warmup {} is not less than the {} steps of the run",
          config.warmup_steps, config.total_steps);
  const std::string fingerprint = Fingerprint(model);
  if (settings_.is_main) TryToResume(fingerprint);
  if (trainer_) return;
  trainer_ = std::make_unique<Trainer>(std::move(model), config, settings_.trainable, std::vector<std::string>(),
                                       options.session.threads);
  trainer_->SetNotes(fingerprint);
}

std::string TrainingRun::Fingerprint(TrainableModel& model) const {
  Checksum sum;
  const auto add = [&](int64_t number) { sum.Add(std::as_bytes(std::span(&number, 1))); };
  for (const auto& [name, value] : StoredWeights(*model.model.graph)) {
    if (value->initializer()->dtype() != DType::kString) sum.Add(value->initializer()->byte_span());
  }
  for (const Node& node : model.model.graph->nodes()) sum.Add(AsBytes(node.op_type));
  for (const auto& [key, value] : model.model.metadata) sum.Add(AsBytes(value));
  for (const std::string& name : settings_.trainable) sum.Add(AsBytes(name));
  sum.Add(std::as_bytes(std::span(&settings_.config, 1)));
  sum.Add(std::as_bytes(std::span(split_.training)));
  for (const RowStore& input : examples_.inputs) add(input.checksum());
  add(examples_.target.checksum());
  add(settings_.batch_size);
  return fmt::format("edgeinfer train {:016x}", static_cast<uint64_t>(sum.value()));
}

void TrainingRun::TryToResume(const std::string& fingerprint) {
  const bool must_resume = options_.train->must_resume;
  if (std::error_code error; !std::filesystem::exists(checkpoint_, error))
    return Require(!must_resume, "{}: there is no checkpoint to resume; leave out --resume to start", checkpoint_);
  auto earlier = std::make_unique<Trainer>(checkpoint_, options_.session.threads);
  if (earlier->state().notes == fingerprint) {
    trainer_ = std::move(earlier);
    saved_steps_ = trainer_->state().optimizer.steps;
    return Note("{}: resuming after step {} of {}", checkpoint_, *saved_steps_, settings_.config.total_steps);
  }
  Require(!must_resume,
          "{}: it is of a run with another model, other data or other flags; repeat those, or leave out --resume",
          checkpoint_);
  std::string aside = checkpoint_ + ".old";
  for (int copy = 2; std::filesystem::exists(aside); ++copy) aside = fmt::format("{}.old{}", checkpoint_, copy);
  std::filesystem::rename(checkpoint_, aside);
  Note("{}: it is of a run with another model, other data or other flags, so training starts anew; it is now {}",
       checkpoint_, aside);
}

void TrainingRun::Save() {
  if (saved_steps_ != trainer_->state().optimizer.steps) trainer_->SaveCheckpoint(checkpoint_);
  saved_steps_ = trainer_->state().optimizer.steps;
  since_saving_ = {};
}

void TrainingRun::TrainEpoch(Epochs& epochs, Tally& tally) {
  const int64_t& steps = trainer_->state().optimizer.steps;
  const double seconds = options_.train->checkpoint_seconds.value_or(kCheckpointSeconds);
  do {
    if (CtrlC().cancelled()) {
      Require(settings_.is_main, "training was cancelled before it began");
      Save();
      Fail("stopped after step {} of {}, and saved {}; give the same command to go on", steps,
           settings_.config.total_steps, checkpoint_);
    }
    epochs.Step(tally);
    if (!settings_.is_main) continue;
    if (since_saving_.Milliseconds() >= 1000 * seconds) Save();
    if (steps % steps_per_epoch_ != 0) ShowProgress(ToSize(steps % steps_per_epoch_), ToSize(steps_per_epoch_));
  } while (steps % steps_per_epoch_ != 0);
}

void TrainingRun::Train() {
  Epochs epochs(*trainer_, examples_, split_, settings_.batch_size);
  const int64_t& steps = trainer_->state().optimizer.steps;
  const int64_t first_step = steps;
  if (options_.profile) trainer_->session().StartProfiling();
  try {
    while (steps < settings_.config.total_steps) {
      const Stopwatch stopwatch;
      Tally tally;
      TrainEpoch(epochs, tally);
      if (!settings_.is_main) continue;
      outcome_ = epochs.Evaluate(split_.validation);
      if (!std::isfinite(outcome_.total_loss))
        throw Diverged("the loss on the items that were held back is NaN or infinite");
      if (!saved_steps_ && steps < settings_.config.total_steps) Save();
      PrintEpoch({steps / steps_per_epoch_, settings_.epochs, steps, stopwatch.Milliseconds() / 1000, tally, outcome_},
                 options_.json);
    }
    if (!settings_.is_main) return;
    if (outcome_.rows == 0) outcome_ = epochs.Evaluate(split_.validation.empty() ? split_.training : split_.validation);
    if (!std::isfinite(outcome_.total_loss)) throw Diverged("the loss after the last step is NaN or infinite");
  } catch (const Diverged& error) {
    if (!settings_.is_main) throw;
    // The weights are still finite, but those of an earlier checkpoint are further from the cause.
    if (!saved_steps_) Save();
    Fail("after step {}: {}. {} holds the last good state, of step {}", steps, error.what(), checkpoint_,
         saved_steps_.value_or(0));
  }
  if (!options_.train->checkpoint.empty()) Save();
  if (!options_.profile || steps == first_step) return;
  const std::vector<ProfileEntry> profile = trainer_->session().Profile();
  options_.json ? Print("{}", Json::Object({{"profile", ProfileAsJson(profile, steps - first_step)}}).text())
                : PrintToStdout("\n" + DescribeProfile(profile, steps - first_step));
}

void TrainingRun::DropCheckpoint() const {
  if (std::error_code ignored; saved_steps_ && options_.train->checkpoint.empty())
    std::filesystem::remove(checkpoint_, ignored);
}

}  // namespace edgeinfer
