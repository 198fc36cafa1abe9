#include <cmath>

#include "capi/boundary.h"
#include "capi/handles.h"
#include "onnx/writer.h"
#include "optimize/verification.h"
#include "runtime/load.h"
#include "transforms/pass.h"
#include "transforms/transformer.h"

using namespace edgeinfer;
using namespace edgeinfer::capi;

namespace {

class Optimization {
 public:
  Optimization(const ei_source* source, const void* config, const void* options) {
    RequirePointer(source, "source");
    const auto fields = ReadStruct<ei_optimize_options>(options, "ei_optimize_options");
    RequireKnownFlags(fields.flags, EI_OPTIMIZE_NO_VERIFY, "ei_optimize_options");
    RequireArgument(std::isfinite(fields.tolerance) && fields.tolerance >= 0,
                    "ei_optimize_options: the tolerance must be 0 or more, but is {}", fields.tolerance);
    original_ = source->source;
    verifies_ = (fields.flags & EI_OPTIMIZE_NO_VERIFY) == 0;
    verification_.session.transform = ReadConfig(config);
    if (fields.tolerance > 0) verification_.tolerance = fields.tolerance;
    InContext([&] { return original_.name(); },
              [&] {
                model_ = ReadValidModel(original_);
                TransformForSaving(model_, verification_.session.transform);
              });
  }

  void Save(const std::string& path) {
    if (verifies_ && IsTooLargeForMemory()) RefuseUnverified("it is over 2 GB");
    if (verifies_) Verify(ModelSource::FromBytes(SerializeModel(model_)));
    SaveModel(model_, path);
  }

  ModelSource ToMemory() {
    Require(!IsTooLargeForMemory(), "{}: a model of over 2 GB needs external weights; optimize it to a file",
            original_.name());
    ModelSource result = ModelSource::FromBytes(SerializeModel(model_));
    if (verifies_) Verify(result);
    return result;
  }

 private:
  bool IsTooLargeForMemory() const { return StoredSize(*model_.graph) > kLargestVerifiableModel; }

  void Verify(const ModelSource& optimized) const {
    const Verdict verdict = VerifyOptimized(original_, optimized, verification_);
    if (!verdict.verified) RefuseUnverified(verdict.detail);
  }

  [[noreturn]] void RefuseUnverified(const std::string& why) const {
    throw StatusError(EI_UNVERIFIABLE, fmt::format("{}: the optimized model cannot be verified: {}; set "
                                                   "EI_OPTIMIZE_NO_VERIFY to have it even so",
                                                   original_.name(), why));
  }

  ModelSource original_;
  bool verifies_;
  VerificationOptions verification_;
  Model model_;
};

}  // namespace

ei_status ei_optimize_to_file(const ei_source* source, const ei_transform_config* config,
                              const ei_optimize_options* options, const char* path) {
  return Guarded([&] {
    RequirePointer(path, "path");
    Optimization(source, config, options).Save(path);
  });
}

ei_status ei_optimize_to_memory(const ei_source* source, const ei_transform_config* config,
                                const ei_optimize_options* options, ei_source** result) {
  return Guarded([&] {
    RequirePointer(result, "result");
    HandOver(std::make_unique<ei_source>(ei_source{Optimization(source, config, options).ToMemory()}), result);
  });
}

const char* ei_available_pass(size_t index) {
  // The names are string literals, so they are terminated.
  return index < AllPasses().size() ? AllPasses()[index]->name.data() : nullptr;
}
