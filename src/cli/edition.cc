#include "cli/edition.h"

#include "base/parse.h"
#include "cli/commands/recipe_trial.h"
#include "cli/output/console.h"
#include "cli/system/input_files.h"
#include "pipeline/inputs/feed.h"
#include "pipeline/recipe/model_folder.h"
#include "pipeline/recipe/model_recipe.h"

namespace edgeinfer {

const char* const kModelHelp = "An ONNX file, or a folder with one";
const char* const kInputHelp =
    "FILE, NAME=FILE or NAME=NUMBER: a picture, video, sound, CSV, .npy, .npz or .pb file, a folder, a camera, or - "
    "for "
    "standard input; random if there is none";
const char* const kRunOutputHelp =
    "Save the outputs (.npz, .npy, .pb), the answers (.csv, .tsv), drawings (.png, .jpg, FOLDER/) or sound (.wav)";

void CompleteOptions(Options& options) {
  PipelineOptions& pipeline = *options.pipeline;
  CheckRecipe(pipeline.recipe);
  static_cast<RunBounds&>(pipeline) = options.bounds;
  pipeline.inputs = options.inputs;
  pipeline.on_note = [](const std::string& text) { Note("{}", text); };
  pipeline.stores_flags = !options.save_optimized.empty();
  pipeline.saves_sound = Lowercase(options.output).ends_with(".wav");
  Require(!options.append || HasTableEnding(options.output), "--append goes only with -o FILE.csv or FILE.tsv");
}

std::string ModelFileOf(const std::string& argument) { return FindModelFile(argument); }

std::vector<Tensor> ReadInputs(const Session& session, const Options& options) {
  return ReadInputs(session, *options.pipeline);
}

void RequireNotAnInput(const std::string& output, const Options& options) {
  InputFiles(options).RequireNotAmong(output);
}

bool StoreFlags(Model& model, const ModelSource& source, const Options& options) {
  const bool has_recipe = StoreRecipe(model.metadata, *options.pipeline, options.model);
  if (has_recipe && options.verify) TryRecipe(source, options);
  return has_recipe;
}

}  // namespace edgeinfer
