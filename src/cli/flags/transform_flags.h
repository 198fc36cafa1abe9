#pragma once

#include "cli/flags/parsing.h"
#include "transforms/config.h"

namespace edgeinfer {

// The arguments that become an ei_transform_config.
struct TransformArguments {
  std::string level = "all";
  std::vector<std::string> dims;
  std::vector<std::string> denotations;
  std::vector<std::string> input_shapes;
  std::vector<std::string> skip;
  std::vector<std::string> only;
  bool freeze = false;
  int64_t growth_budget = 0;
};

void AddDimensionFlags(CLI::App& app, TransformArguments& arguments);
void AddPassFlags(CLI::App& app, TransformArguments& arguments);

TransformConfig ToConfig(const TransformArguments& arguments);

}  // namespace edgeinfer
