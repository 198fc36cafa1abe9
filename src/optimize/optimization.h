// From a model's source to a checked, verified and saved model. The command and the C API both go through this.
#pragma once

#include <string>

#include "optimize/verification.h"
#include "transforms/context.h"

namespace edgeinfer {

// The optimized model could not be compared with the original, and so was not saved.
class Unverifiable : public Error {
 public:
  using Error::Error;
};

// What happens to a result that cannot be compared with the original.
enum class IfUnverified {
  kRefuse,
  kSaveAsNewFile,  // It may not replace one.
  kDoNotVerify,
};

struct OptimizationOptions {
  VerificationOptions verification;  // Its session's configuration also chooses the passes.
  IfUnverified if_unverified = IfUnverified::kRefuse;
  std::string no_verify_option;       // How the caller's user asks for kDoNotVerify, for messages.
  TransformReport* report = nullptr;  // Filled in, if it is given.
};

// The model's file and its external data.
int64_t BytesOnDisk(const Model& model, int64_t file_bytes);

class Optimization {
 public:
  struct Saved {
    int64_t bytes;  // With external data.
    Verdict verdict;
  };

  // Reads the model. Fails on any fault that would stop a run, except for operators that this build lacks.
  explicit Optimization(ModelSource source);

  // As it is written, until one of the calls below has optimized it. Its metadata may be changed.
  Model& model() { return model_; }

  // Call one of these, once. Neither gives a result that `edgeinfer check` finds a problem in. They throw Mismatch or
  // Unverifiable, and a failure leaves any old file whole.
  Saved SaveTo(const std::string& path, const OptimizationOptions& options);
  ModelSource ToMemory(const OptimizationOptions& options);

 private:
  Verdict TransformAndVerify(const OptimizationOptions& options);
  Model AsLoadedAgain();
  [[noreturn]] void RefuseUnverified(const std::string& consequence, const Verdict& verdict,
                                     const OptimizationOptions& options) const;

  ModelSource source_;
  Model model_;
};

}  // namespace edgeinfer
