// A model as it is published: an ONNX file, with files beside it that say how its pictures were prepared.
#pragma once

#include <string>
#include <vector>

#include "pipeline/recipe/recipe.h"

namespace edgeinfer {

// A folder stands for its model.onnx, its onnx/model.onnx, or its only ONNX file. Any other path is returned as it is.
std::string FindModelFile(const std::string& path);

// The config.json and preprocessor_config.json that belong to a model's file.
std::vector<std::string> FilesBesideModel(const std::string& model_file);

struct PublishedRecipe {
  Recipe recipe;
  std::vector<std::string> files;  // Those that said anything.
  std::string fault;               // Why a file could not be followed. That matters only if the input is a picture.
};

// Reads the formats of Hugging Face's Transformers and of timm.
PublishedRecipe ReadFilesBesideModel(const std::string& model_file);

}  // namespace edgeinfer
