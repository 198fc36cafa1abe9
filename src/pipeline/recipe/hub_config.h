// The configuration files of Hugging Face's Transformers and of timm. A preparation that edgeinfer cannot follow is an
// error, and a file that says nothing of the kind gives an empty recipe.
#pragma once

#include "base/json.h"
#include "pipeline/recipe/recipe.h"

namespace edgeinfer {

// config.json: the labels of either library, timm's preparation, and the task of a Transformers model.
Recipe RecipeFromModelConfig(const JsonValue& config);

// preprocessor_config.json: an image processor's preparation, or the sampling rate of sound.
Recipe RecipeFromPreprocessorConfig(const JsonValue& config);

}  // namespace edgeinfer
