#include "pipeline/recipe/model_recipe.h"

#include <algorithm>

#include "pipeline/inputs/arguments.h"

namespace edgeinfer {
namespace {

Recipe FromFlags(const PipelineOptions& options) {
  Recipe recipe = options.recipe;
  if (!options.labels_file.empty())
    recipe.labels = InContext([&] { return options.labels_file; },
                              [&] { return DecodeLabels(FileBytes(options.labels_file).bytes()); });
  return recipe;
}

bool IsRecipe(const Metadata::value_type& entry) { return entry.first == kRecipeKey; }

Recipe Stored(const Metadata& metadata, const PipelineOptions& options, const std::string& model) {
  const auto entry = std::find_if(metadata.begin(), metadata.end(), IsRecipe);
  if (entry == metadata.end() || !options.use_stored_recipe) return {};
  return InContext([&] { return fmt::format("{}: its {} (which --no-recipe ignores)", model, kRecipeKey); },
                   [&] { return DecodeRecipe(AsBytes(entry->second)); });
}

// Another tool's keys never stop a run: they may mean something else.
Recipe FromExporter(const Session& session, const PipelineOptions& options) {
  if (!options.use_stored_recipe || session.outputs().empty()) return {};
  const OutputInfo& output = session.outputs()[0];
  try {
    return RecipeFromExporter(session.model()->metadata(), output.shape ? output.shape->size() : 0);
  } catch (const Error& error) {
    options.Note("warning: {}: its metadata is not used: {}", session.source().name(), error.what());
    return {};
  }
}

}  // namespace

ModelRecipe::ModelRecipe(const Session& session, const PipelineOptions& options) {
  const Recipe stored = Stored(session.model()->metadata(), options, session.source().name());
  const Recipe exported = FromExporter(session, options);
  has_stored_flags = HasFlags(stored);
  has_exporters_flags = HasFlags(exported);
  for_arrays = Combined(stored, FromFlags(options));
  for_pictures = Combined(exported, for_arrays);
}

bool StoreRecipe(Metadata& metadata, const PipelineOptions& options, const std::string& model) {
  Recipe flags = FromFlags(options);
  if (!options.use_stored_recipe) std::erase_if(metadata, IsRecipe);
  if (!HasFlags(flags)) return false;
  const Recipe stored = Stored(metadata, options, model);
  std::copy_if(options.inputs.begin(), options.inputs.end(), std::back_inserter(flags.inputs), IsNumberArgument);
  std::erase_if(metadata, IsRecipe);
  metadata.emplace_back(kRecipeKey, EncodeRecipe(Combined(stored, flags)));
  return true;
}

}  // namespace edgeinfer
