// Runs a model and its optimized form, and compares their outputs.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graph/model.h"
#include "runtime/session.h"

namespace edgeinfer {

// The optimized model gives other answers than the original, or does not run.
class Mismatch : public Error {
 public:
  using Error::Error;
};

struct VerificationOptions {
  SessionOptions session;  // Its configuration is the one that made the optimized model.
  // As a share of an output's largest value. By default it depends on the types upstream of the output.
  std::optional<double> tolerance;
  double timeout = 0;  // In seconds, for each run of the original; 0 for none.
  // Makes the original's inputs. Without it they are seeded.
  std::function<std::vector<Tensor>(const Session&)> inputs;
};

struct Verdict {
  bool verified = false;
  std::string detail;  // How the two agree, or why that could not be checked.
};

// Throws Mismatch if they disagree. The verdict is "verified" only if some value of some output was compared.
Verdict VerifyOptimized(const ModelSource& original, Model optimized, const VerificationOptions& options);

}  // namespace edgeinfer
