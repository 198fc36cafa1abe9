#pragma once

#include <span>
#include <string_view>

#include "base/file.h"
#include "edgeinfer/transform_config.h"

namespace edgeinfer {

// An ei_transform_config that has passed every check. The transformer stage takes nothing else.
class TransformConfig {
 public:
  // The defaults.
  TransformConfig();
  // `bytes` hold a caller's struct, at any alignment. Nothing past them, or past its struct_size, is read.
  explicit TransformConfig(ByteSpan bytes);
  explicit TransformConfig(const ei_transform_config& config) : TransformConfig(std::as_bytes(std::span(&config, 1))) {}

  const ei_transform_config& fields() const { return config_; }
  std::span<const ei_dim_override> dim_overrides() const { return {config_.dim_overrides, config_.dim_override_count}; }
  std::span<const ei_input_shape> input_shapes() const { return {config_.input_shapes, config_.input_shape_count}; }
  bool Enables(std::string_view pass, uint32_t pass_level) const;

 private:
  ei_transform_config config_{};
};

// These fill a struct that starts as TransformConfig().fields(), and fail if it has no room.
void AddDimOverride(ei_transform_config& config, uint32_t kind, std::string_view name, int64_t value);
void AddInputShape(ei_transform_config& config, std::string_view name, std::span<const int64_t> dims);
void AddSkippedPass(ei_transform_config& config, std::string_view pass);
void AddOnlyPass(ei_transform_config& config, std::string_view pass);

}  // namespace edgeinfer
