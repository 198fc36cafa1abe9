#include "cli/model_recipe.h"

#include <algorithm>

#include "cli/arguments.h"
#include "cli/console.h"

namespace edgeinfer {
namespace {

Recipe FromFlags(const Options& options) {
  Recipe recipe = options.recipe;
  if (!options.labels.empty())
    recipe.labels =
        InContext([&] { return options.labels; }, [&] { return DecodeLabels(FileBytes(options.labels).bytes()); });
  return recipe;
}

bool IsRecipe(const Metadata::value_type& entry) { return entry.first == kRecipeKey; }

Recipe Stored(const Metadata& metadata, const Options& options) {
  const auto entry = std::find_if(metadata.begin(), metadata.end(), IsRecipe);
  if (entry == metadata.end() || !options.use_recipe) return {};
  return InContext([&] { return fmt::format("{}: its {} (which --no-recipe ignores)", options.model, kRecipeKey); },
                   [&] { return DecodeRecipe(AsBytes(entry->second)); });
}

// Another tool's keys never stop a run: they may mean something else.
Recipe FromExporter(const Session& session, const Options& options) {
  if (!options.use_recipe || session.outputs().empty()) return {};
  const OutputInfo& output = session.outputs()[0];
  try {
    return RecipeFromExporter(session.model()->metadata(), output.shape ? output.shape->size() : 0);
  } catch (const Error& error) {
    Note("warning: {}: its metadata is not used: {}", options.model, error.what());
    return {};
  }
}

}  // namespace

ModelRecipe::ModelRecipe(const Session& session, const Options& options) {
  const Recipe stored = Stored(session.model()->metadata(), options);
  const Recipe exported = FromExporter(session, options);
  has_stored_flags = HasFlags(stored);
  has_exporters_flags = HasFlags(exported);
  for_arrays = Combined(stored, FromFlags(options));
  for_pictures = Combined(exported, for_arrays);
}

bool StoreRecipe(Metadata& metadata, const Options& options) {
  Recipe flags = FromFlags(options);
  if (!options.use_recipe) std::erase_if(metadata, IsRecipe);
  if (!HasFlags(flags)) return false;
  const Recipe stored = Stored(metadata, options);
  std::copy_if(options.inputs.begin(), options.inputs.end(), std::back_inserter(flags.inputs), IsNumberArgument);
  std::erase_if(metadata, IsRecipe);
  metadata.emplace_back(kRecipeKey, EncodeRecipe(Combined(stored, flags)));
  return true;
}

}  // namespace edgeinfer
