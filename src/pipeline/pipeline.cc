#include "pipeline/pipeline.h"

#include <chrono>

#include "base/text.h"
#include "pipeline/answers/preset_trial.h"
#include "pipeline/flag_check.h"

namespace edgeinfer {

Pipeline::Pipeline(Session& session, const PipelineOptions& options) : Pipeline(session, options, {}) {}

Pipeline::Pipeline(Session& session, const PipelineOptions& options, InputInMemory input)
    : session_(session),
      options_(options),
      recipe_(session, options),
      array_ranking_(recipe_.for_arrays, options, session.outputs()),
      picture_ranking_(recipe_.for_pictures, options, session.outputs()),
      feed_(session, options, recipe_.for_pictures, std::move(input)),
      split_(session),
      changes_(options.hold, recipe_.for_arrays.threshold) {
  feed_.state().Attach(session);
  RequireStreamFlagsApply(options, feed_);
  if (!options.stores_flags) RequireInputFlagsApply(options, feed_.contents());
}

void Pipeline::NoteOrigins() const {
  std::vector<std::string> origins;
  if (recipe_.has_stored_flags) origins.emplace_back("the recipe that it carries");
  const std::string model = session_.source().name();
  if (inference_.items[0].placement) {
    origins.insert(origins.end(), recipe_.picture_origins.begin(), recipe_.picture_origins.end());
    if (!recipe_.picture_fault.empty()) options_.Note("{}: passing over {}", model, recipe_.picture_fault);
  }
  if (!origins.empty())
    options_.Note("{}: using {} (flags override that, and --no-recipe ignores it)", model, Join(origins, " and "));
}

bool Pipeline::ReadNext() {
  try {
    std::optional<Inference> next = feed_.Next();
    if (next) inference_ = std::move(*next);
    return next.has_value();
  } catch (const UnknownNormalization& unknown) {
    const std::string& fault = recipe_.picture_fault;
    throw UsageError(unknown.what() + (fault.empty() ? "" : "\n  not used: " + fault) +
                     TryPresets(unknown, feed_, session_, recipe_.for_pictures, options_));
  }
}

// In a series, a file that the model cannot take, for its size perhaps, does not stop the others.
std::optional<std::span<const Tensor* const>> Pipeline::Infer() {
  try {
    const auto start = std::chrono::steady_clock::now();
    const std::span<const Tensor* const> tensors = options_.Run(session_, inference_.inputs);
    run_milliseconds_ += std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    return tensors;
  } catch (const Error& error) {
    if (!feed_.is_series() || options_.cancelled()) throw;
    for (const Item& item : inference_.items) {
      if (refused_files_.insert(item.file).second) options_.Note("{}: {}", item.file, error.what());
    }
    return std::nullopt;
  }
}

std::optional<Answers> Pipeline::Next() {
  while (std::optional<Answers> answers = Answer()) {
    if (!options_.only_changes || changes_.IsNew(*answers)) return answers;
    if (changes_.HasUnreported()) unreported_.emplace(std::move(*answers));
  }
  if (feed_.awaits_input()) return std::nullopt;
  std::optional<Answers> last = std::move(unreported_);
  unreported_.reset();
  return last;
}

std::optional<Answers> Pipeline::Answer() {
  while (ReadNext()) {
    unreported_.reset();  // Its outputs last only until this run.
    const std::optional<std::span<const Tensor* const>> tensors = Infer();
    if (!tensors) continue;
    const bool first = runs_++ == 0;
    if (first) NoteOrigins();
    RawOutputs raw(session_, *tensors, feed_.state());
    raw.batch_axes = split_.Find(inference_, raw.outputs_and_state, options_);
    const bool picture = inference_.items[0].placement.has_value();
    const Recipe& recipe = picture ? recipe_.for_pictures : recipe_.for_arrays;
    std::optional<Answers> answers = InContext(
        [&] { return session_.source().name(); },
        [&] { return Answers(std::move(raw), inference_, recipe, picture ? picture_ranking_ : array_ranking_); });
    if (first) RequireAnswerFlagsApply(options_, *answers);
    answers->is_brief = feed_.is_stream() && (recipe.top || recipe.decode);
    if (first && answers->is_decoded()) options_.Note("{}", answers->decoding);
    feed_.state().Keep(*tensors);
    return answers;
  }
  return std::nullopt;
}

}  // namespace edgeinfer
