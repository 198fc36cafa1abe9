#pragma once

#include <optional>
#include <string>
#include <vector>

namespace edgeinfer {

struct SelfTestResult {
  std::string subject;
  std::vector<std::string> kernels;
  std::optional<std::string> failure;
};

// Runs small graphs of awkward sizes on the kernels that this machine chooses, and on the reference kernels.
std::vector<SelfTestResult> RunSelfTest();

}  // namespace edgeinfer
