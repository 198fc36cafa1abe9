// Runs a model's fast kernels on memory that ends, or starts, at a page that cannot be touched.
#pragma once

#include "support/models.h"

namespace edgeinfer {

struct GuardedRun {
  std::string_view kernel;  // Must be part of the names of those that run.
  KernelOptions options;
  double tolerance = 2e-5;  // As a share of the largest output.
  std::vector<int> thread_counts = {1, 3};
};

// With every instruction set that this processor has. Each must agree with the reference kernels, and give the same
// bits on any number of threads.
testing::AssertionResult GuardedMatchesReference(const std::string& text, const GuardedRun& run);

}  // namespace edgeinfer
