#include "pipeline/recipe/model_recipe.h"

#include <algorithm>

#include "pipeline/inputs/arguments.h"
#include "pipeline/recipe/model_folder.h"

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

// Another tool's keys never stop a run: they may mean something else.
Recipe FromExporter(const Metadata& metadata, size_t output_rank, std::string& fault) {
  try {
    return RecipeFromExporter(metadata, output_rank);
  } catch (const Error& error) {
    fault = fmt::format("its metadata: {}", error.what());
    return {};
  }
}

// Version 1 had a default normalization, and only a mean above 1 meant levels from 0 to 255.
void SpellOutVersion1(PictureRecipe& picture, const Metadata& metadata) {
  std::string fault;
  if (picture.normalization ||
      (!picture.states_normalization() && FromExporter(metadata, 0, fault).picture.normalization))
    return;
  const bool in_levels = std::any_of(picture.mean.begin(), picture.mean.end(), [](double mean) { return mean > 1; });
  picture.normalization = in_levels ? Normalization::kRaw : Normalization::kByType;
}

std::optional<Recipe> Stored(const Metadata& metadata, const PipelineOptions& options, const std::string& model) {
  const auto entry = std::find_if(metadata.begin(), metadata.end(), IsRecipe);
  if (entry == metadata.end() || !options.use_stored_recipe) return std::nullopt;
  Recipe recipe = InContext([&] { return fmt::format("{}: its {} (which --no-recipe ignores)", model, kRecipeKey); },
                            [&] { return DecodeRecipe(AsBytes(entry->second)); });
  if (recipe.version == 1) SpellOutVersion1(recipe.picture, metadata);
  return recipe;
}

// What stands in for a recipe. A model whose metadata describes it needs no files, and those in its folder may be
// another model's.
PublishedRecipe Published(const Metadata& metadata, const PipelineOptions& options, const std::string& model_file) {
  if (!options.use_stored_recipe) return {};
  if (Recipe recipe = RecipeFromRapidOcr(metadata); HasFlags(recipe)) return {std::move(recipe)};
  std::string fault;
  return HasFlags(FromExporter(metadata, 0, fault)) ? PublishedRecipe() : ReadFilesBesideModel(model_file);
}

}  // namespace

ModelRecipe::ModelRecipe(const Session& session, const PipelineOptions& options) {
  const Metadata& metadata = session.model()->metadata();
  const std::optional<Recipe> stored = Stored(metadata, options, session.source().name());
  has_stored_flags = stored.has_value();
  const Recipe flags = FromFlags(options);
  for_arrays = Combined(stored.value_or(Recipe()), flags);

  PublishedRecipe published = stored ? PublishedRecipe() : Published(metadata, options, session.source().path());
  picture_fault = std::move(published.fault);
  picture_origins = std::move(published.files);
  Recipe exported;
  if (options.use_stored_recipe && !session.outputs().empty()) {
    const OutputInfo& output = session.outputs()[0];
    exported = FromExporter(metadata, output.shape ? output.shape->size() : 0, picture_fault);
  }
  for_pictures = Combined(exported, published.recipe);
  if (HasFlags(for_pictures) && picture_origins.empty()) picture_origins = {"its picture metadata"};
  for_pictures = Combined(for_pictures, for_arrays);
}

bool StoreRecipe(Metadata& metadata, const PipelineOptions& options, const std::string& model) {
  Recipe flags = FromFlags(options);
  if (!options.use_stored_recipe) std::erase_if(metadata, IsRecipe);
  const bool has_recipe = std::any_of(metadata.begin(), metadata.end(), IsRecipe);
  const PublishedRecipe published = has_recipe ? PublishedRecipe() : Published(metadata, options, model);
  if (!HasFlags(flags) && published.files.empty()) return false;
  if (HasFlags(flags))
    std::copy_if(options.inputs.begin(), options.inputs.end(), std::back_inserter(flags.inputs), IsNumberArgument);
  const Recipe recipe = Combined(Stored(metadata, options, model).value_or(published.recipe), flags);
  std::erase_if(metadata, IsRecipe);
  metadata.emplace_back(kRecipeKey, EncodeRecipe(recipe));
  return true;
}

}  // namespace edgeinfer
