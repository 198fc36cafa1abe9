// Everything that says how to use a model. Flags come first, then its stored recipe, then its exporter's metadata, and
// for a model without a recipe the files beside it.
#pragma once

#include "pipeline/options.h"
#include "pipeline/recipe/exporter_metadata.h"
#include "runtime/session.h"

namespace edgeinfer {

struct ModelRecipe {
  ModelRecipe(const Session& session, const PipelineOptions& options);

  Recipe for_arrays;
  // The same, over what other tools wrote about pictures and their answers.
  Recipe for_pictures;
  bool has_stored_flags;
  std::vector<std::string> picture_origins;  // Where the rest of that came from, for a note.
  std::string picture_fault;                 // Why a file beside the model is not among those.
};

// For saving: adds the flags, the labels, the NAME=NUMBER inputs and what the files beside the model say to the recipe
// in `metadata`. Returns whether there were any.
bool StoreRecipe(Metadata& metadata, const PipelineOptions& options, const std::string& model);

}  // namespace edgeinfer
