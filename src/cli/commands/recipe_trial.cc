#include "cli/commands/recipe_trial.h"

#include <algorithm>

#include "cli/system/interruption.h"
#include "pipeline/flag_check.h"
#include "pipeline/recipe/model_recipe.h"
#include "runtime/seeded_inputs.h"

namespace edgeinfer {
namespace {

// Networks that halve a picture five times take multiples of 32.
constexpr FreeSizes kUsualPicture = {.batch = 1, .other = 64};

// Empty if the model does not load, or does not run on such values.
template <typename Attempt>
auto UnlessItFails(const Attempt& attempt) -> std::optional<decltype(attempt())> {
  try {
    return attempt();
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

void TryRecipe(const ModelSource& source, const Options& options) {
  const auto loaded = UnlessItFails([&] { return std::make_unique<Session>(source, options.session); });
  if (!loaded) return;
  Session& session = **loaded;
  const Recipe recipe = ModelRecipe(session, *options.pipeline).for_pictures;
  const State state(session, recipe.state);
  std::vector<std::string> numbers;
  std::copy_if(options.inputs.begin(), options.inputs.end(), std::back_inserter(numbers), IsNumberArgument);
  NumberInputs(session.inputs(), numbers);
  if (!recipe.decode && !recipe.top && recipe.labels.empty()) return;
  Inference inference{.items = {{}}};
  const auto outputs = UnlessItFails([&] {
    inference.inputs = FindSeededInputs(*session.model(), kUsualPicture, [&](const std::vector<Tensor>& inputs) {
      options.bounds.Run(session, inputs);
      return true;
    });
    return options.bounds.Run(session, inference.inputs);
  });
  if (!outputs) return;
  if (!inference.inputs.empty() && inference.inputs[0].rank() > 1) inference.batch_size = inference.inputs[0].dim(0);
  const Ranking ranking(recipe, *options.pipeline, session.outputs());
  RawOutputs raw(session, *outputs, state);
  raw.batch_axes = BatchSplit(session).Find(inference, raw.outputs_and_state, *options.pipeline);
  const Answers answers =
      InContext([] { return "nothing was saved, because the recipe fails on seeded inputs (--no-verify skips this)"; },
                [&] { return Answers(std::move(raw), inference, recipe, ranking); });
  RequireAnswerFlagsApply(*options.pipeline, answers);
}

}  // namespace edgeinfer
