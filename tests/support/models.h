// Running models that are written as text (see graph_text.h).
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "base/compare.h"
#include "runtime/session.h"
#include "support/graph_text.h"

namespace edgeinfer {

inline constexpr Tolerance kFloatNoise = {.relative = 1e-4, .absolute = 2e-5};

ModelSource SourceOf(std::string_view text);
SessionOptions AtLevel(uint32_t level, int threads = 1);

// Seeded, with every free dimension set to `free_size`.
std::vector<Tensor> InputsFor(const Session& session, int64_t free_size = 3);

testing::AssertionResult SameOutputs(Session& actual, Session& judge, const std::vector<Tensor>& inputs,
                                     const Tolerance& tolerance = kFloatNoise);

// With every instruction set that this processor has, the tuned path must use `kernel` (if it is not empty), use no
// reference kernel, and agree with the graph as written on the reference kernels, for several free sizes in a row.
testing::AssertionResult FastMatchesReference(const std::string& text, std::string_view kernel,
                                              const Tolerance& tolerance = kFloatNoise);

// The kernels of a run, in order, without views: "tiles/to-nhwc+conv xnnpack/transpose".
std::string KernelsOf(const std::string& text);

// The first output's elements on the reference kernels, for a model without inputs.
std::vector<double> Evaluated(const std::string& text);

// `action` must throw an Error that contains `fragment`.
testing::AssertionResult FailsWith(const std::function<void()>& action, std::string_view fragment);
// Loading and running must.
testing::AssertionResult RunFailsWith(const std::string& text, std::string_view fragment);

}  // namespace edgeinfer
