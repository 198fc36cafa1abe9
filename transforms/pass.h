#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "edgeinfer/transform_config.h"
#include "transforms/rewrite.h"

namespace edgeinfer {

// Either rules, which the driver applies node by node, or one function over the whole model. No pass may depend on
// another having run.
struct Pass {
  std::string_view name;
  std::string_view description;
  uint32_t level = EI_LEVEL_BASIC;
  std::vector<Rule> (*rules)() = nullptr;
  void (*run)(PassContext&) = nullptr;
};

// In the order in which they are tried.
std::span<const Pass* const> AllPasses();

// Fails, listing the real names, if there is none.
const Pass& FindPass(std::string_view name);

}  // namespace edgeinfer
