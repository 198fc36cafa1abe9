// From files, streams, bytes or pixels to answers. It prints nothing.
//   1. ModelRecipe gathers what the flags, the model and the files beside it say.
//   2. Feed reads the inputs, prepares them, and makes batches.
//   3. The session runs.
//   4. Answers decodes the outputs.
//   5. With --changes, answers that say nothing new are held back.
#pragma once

#include <set>

#include "pipeline/answers/changes.h"
#include "pipeline/recipe/model_recipe.h"

namespace edgeinfer {

class Pipeline {
 public:
  // It borrows both, and opens `options.inputs`. A flag that does not apply to them is a UsageError.
  Pipeline(Session& session, const PipelineOptions& options);
  // The same, with a program's input for the first input that `options.inputs` leaves open.
  Pipeline(Session& session, const PipelineOptions& options, InputInMemory input);

  // After the second constructor: the next input, or the next piece of a recording. The state and --changes go on.
  void Put(InputInMemory input) { feed_.Put(std::move(input)); }
  void EndSound() { feed_.EndSound(); }

  // The next answer. Empty at the end. In a series, a file that fails is noted, counted and passed over.
  std::optional<Answers> Next();

  const Feed& feed() const { return feed_; }
  const Recipe& recipe() const { return recipe_.for_pictures; }
  size_t files_failed() const { return feed_.files_failed() + refused_files_.size(); }
  int64_t runs() const { return runs_; }
  double run_milliseconds() const { return run_milliseconds_; }
  // Of the latest inference.
  const std::vector<Tensor>& inputs() const { return inference_.inputs; }

 private:
  std::optional<Answers> Answer();
  bool ReadNext();
  std::optional<std::span<const Tensor* const>> Infer();
  void NoteOrigins() const;

  Session& session_;
  const PipelineOptions& options_;
  ModelRecipe recipe_;
  Ranking array_ranking_;
  Ranking picture_ranking_;
  Feed feed_;
  BatchSplit split_;
  Changes changes_;
  std::optional<Answers> unreported_;

  Inference inference_;
  int64_t runs_ = 0;
  double run_milliseconds_ = 0;
  std::set<std::string> refused_files_;
};

}  // namespace edgeinfer
