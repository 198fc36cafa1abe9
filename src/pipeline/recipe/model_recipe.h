// The command line's flags, over those that a model carries.
#pragma once

#include "pipeline/options.h"
#include "pipeline/recipe/exporter_metadata.h"
#include "runtime/session.h"

namespace edgeinfer {

struct ModelRecipe {
  ModelRecipe(const Session& session, const PipelineOptions& options);

  Recipe for_arrays;
  // The same, over what the exporter wrote about pictures and their answers.
  Recipe for_pictures;
  bool has_stored_flags;
  bool has_exporters_flags;
};

// For `optimize`: adds the flags, the labels and the NAME=NUMBER inputs to the recipe in `metadata`. Returns whether
// there were flags.
bool StoreRecipe(Metadata& metadata, const PipelineOptions& options, const std::string& model);

}  // namespace edgeinfer
