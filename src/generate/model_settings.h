// What the configuration files beside a language model say about generating with it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace edgeinfer {

// A number is 0 if no file gives it.
struct ModelSettings {
  int64_t context = 0;  // In tokens.
  int64_t head_size = 0;
  std::vector<int32_t> stop_tokens;
};

// From genai_config.json, generation_config.json and config.json, in the model's folder, or above it if that is
// named "onnx". The path is empty for a model in memory.
ModelSettings ReadModelSettings(const std::string& model_path);

}  // namespace edgeinfer
