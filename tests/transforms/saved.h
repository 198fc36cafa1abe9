#pragma once

#include <string>
#include <vector>

#include "graph/model.h"
#include "support/models.h"

namespace edgeinfer {

// A model after optimizing for saving, writing and reading it back.
struct Saved {
  Saved(const std::string& text, const ei_transform_config& config);

  // Whether it gives the original's outputs, on the reference kernels, for two sizes of the free dimensions.
  testing::AssertionResult MatchesOriginal(const Tolerance& tolerance = kFloatNoise) const;

  ModelSource original;
  ModelSource source;
  Model model;
  std::string operators;  // "Conv Relu If{Neg}{}"
  std::string refusals;
};

// `passes` are separated by spaces. The rewritten model must have these operators, and the original's outputs.
testing::AssertionResult Rewrites(std::string_view passes, const std::string& text, std::string_view operators);
// The passes must leave the operators alone, and give this reason, if it is not empty.
testing::AssertionResult Declines(std::string_view passes, const std::string& text, std::string_view reason);

}  // namespace edgeinfer
