// What other tools write into a model about its pictures and classes.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "pipeline/recipe/recipe.h"

namespace edgeinfer {

using Metadata = std::vector<std::pair<std::string, std::string>>;

// Reads ONNX's Image.* keys, and those of Ultralytics. `output_rank`, of the first output, tells a detector from a
// classifier in exports that name no task.
Recipe RecipeFromExporter(const Metadata& metadata, size_t output_rank);

// RapidOCR's text recognizers hold their alphabet under `character`.
Recipe RecipeFromRapidOcr(const Metadata& metadata);

}  // namespace edgeinfer
