#include "cli/flags/transform_flags.h"

#include <algorithm>

namespace edgeinfer {
namespace {

int64_t ParseSize(std::string_view text, std::string_view argument) {
  const int64_t size = ParseNumber<int64_t>(text).value_or(-1);
  Require(size >= 0, "in '{}', '{}' is not a size", argument, text);
  return size;
}

void AddDim(ei_transform_config& config, std::string_view argument, bool by_denotation) {
  const size_t equals = argument.rfind('=');
  Require(equals != std::string_view::npos && equals > 0, "'{}' should be NAME=N, such as batch=1", argument);
  const std::string_view name = argument.substr(0, equals);
  constexpr std::string_view kStandard[] = {"DATA_BATCH", "DATA_CHANNEL", "DATA_TIME", "DATA_FEATURE"};
  by_denotation = by_denotation || std::find(std::begin(kStandard), std::end(kStandard), name) != std::end(kStandard);
  AddDimOverride(config, by_denotation ? EI_DIM_BY_DENOTATION : EI_DIM_BY_NAME, name,
                 ParseSize(argument.substr(equals + 1), argument));
}

void AddShape(ei_transform_config& config, std::string_view argument) {
  const size_t equals = argument.rfind('=');
  std::vector<int64_t> sizes;
  for (size_t start = equals + 1, end = 0; start <= argument.size(); start = end + 1) {
    end = std::min(argument.find_first_of("x,", start), argument.size());
    const std::string_view size = argument.substr(start, end - start);
    sizes.push_back(size == "?" || size == "-1" ? -1 : ParseSize(size, argument));
  }
  AddInputShape(config, equals == std::string_view::npos ? "" : argument.substr(0, equals), sizes);
}

}  // namespace

void AddDimensionFlags(CLI::App& app, TransformArguments& arguments) {
  AddRepeatable(app, "--dim", arguments.dims, "NAME=N",
                "Fix a free dimension, by name or by a standard denotation (DATA_BATCH)");
  AddRepeatable(app, "--dim-denotation", arguments.denotations, "NAME=N",
                "Fix the free dimensions that have this denotation");
  AddRepeatable(app, "--input-shape", arguments.input_shapes, "NAME=1x3x224x224",
                "Fix an input's free dimensions; ? leaves one free");
}

void AddPassFlags(CLI::App& app, TransformArguments& arguments) {
  app.add_option("--opt", arguments.level,
                 "none runs the graph as written, on reference kernels; basic leaves out fusions")
      ->check(CLI::IsMember({"none", "basic", "all"}))
      ->type_name("")
      ->capture_default_str();
  AddRepeatable(app, "--skip", arguments.skip, "PASS", "Leave out a pass (see optimize --list-passes)");
  AddRepeatable(app, "--only", arguments.only, "PASS", "Apply only the passes named this way");
}

TransformConfig ToConfig(const TransformArguments& arguments) {
  ei_transform_config config = TransformConfig().fields();
  config.level = arguments.level == "none" ? EI_LEVEL_NONE : arguments.level == "basic" ? EI_LEVEL_BASIC : EI_LEVEL_ALL;
  config.flags = arguments.freeze ? EI_FLAG_FREEZE_INITIALIZERS : 0;
  config.growth_budget = arguments.growth_budget;
  for (const std::string& dim : arguments.dims) AddDim(config, dim, /*by_denotation=*/false);
  for (const std::string& dim : arguments.denotations) AddDim(config, dim, /*by_denotation=*/true);
  for (const std::string& shape : arguments.input_shapes) AddShape(config, shape);
  for (const std::string& pass : arguments.skip) AddSkippedPass(config, pass);
  for (const std::string& pass : arguments.only) AddOnlyPass(config, pass);
  return TransformConfig(config);
}

}  // namespace edgeinfer
