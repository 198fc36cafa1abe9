// The command line's flags, over those that a model carries.
#pragma once

#include "cli/options.h"
#include "media/exporter_metadata.h"

namespace edgeinfer {

struct ModelRecipe {
  ModelRecipe(const Session& session, const Options& options);

  Recipe for_arrays;
  // The same, over what the exporter wrote about pictures and their answers.
  Recipe for_pictures;
  bool has_stored_flags;
  bool has_exporters_flags;
};

// For `optimize`: adds the flags, the labels and the NAME=NUMBER inputs to the recipe in `metadata`. Returns whether
// there were flags.
bool StoreRecipe(Metadata& metadata, const Options& options);

}  // namespace edgeinfer
