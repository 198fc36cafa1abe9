#include "optimize/optimization.h"

#include <filesystem>

#include "graph/clone.h"
#include "onnx/writer.h"
#include "optimize/check.h"
#include "runtime/load.h"
#include "transforms/transformer.h"

namespace edgeinfer {
namespace {

// A little under protobuf's limit for one message, as StoredSize() is an estimate.
constexpr int64_t kLargestInOneMessage = 2'000'000'000;

// An empty file, such as mktemp leaves, holds nothing to lose.
bool HoldsSomething(const std::string& path) {
  std::error_code not_a_file;
  const uintmax_t size = std::filesystem::file_size(path, not_a_file);
  return !not_a_file && size > 0;
}

}  // namespace

int64_t BytesOnDisk(const Model& model, int64_t file_bytes) {
  for (const std::string& path : model.external_files)
    file_bytes += static_cast<int64_t>(std::filesystem::file_size(path));
  return file_bytes;
}

Optimization::Optimization(ModelSource source) : source_(std::move(source)) {
  InContext([&] { return source_.name(); },
            [&] {
              model_ = ReadWholeModel(source_);
              Model expanded = CloneModel(model_);
              Diagnosis diagnosis;
              ExpandAndValidate(expanded, diagnosis);
              diagnosis.RequireValid();
            });
}

// What a reader of the saved file will get. Going through its bytes also checks the writer.
Model Optimization::AsLoadedAgain() {
  if (StoredSize(*model_.graph) > kLargestInOneMessage) return CloneModel(model_);
  return ReadWholeModel(ModelSource::FromBytes(SerializeModel(model_)));
}

Verdict Optimization::TransformAndVerify(const OptimizationOptions& options) {
  InContext([&] { return source_.name(); },
            [&] { TransformForSaving(model_, options.verification.session.transform, options.report); });
  Model saved = InContext([&] { return source_.name() + ": nothing was saved, because the result fails its check"; },
                          [&] {
                            Model loaded = AsLoadedAgain();
                            RequireNoProblems(CloneModel(loaded));
                            return loaded;
                          });
  Verdict verdict = options.if_unverified == IfUnverified::kDoNotVerify
                        ? Verdict{false, options.no_verify_option + " was given"}
                        : VerifyOptimized(source_, std::move(saved), options.verification);
  if (!verdict.verified && options.if_unverified == IfUnverified::kRefuse) RefuseUnverified("", verdict, options);
  return verdict;
}

void Optimization::RefuseUnverified(const std::string& consequence, const Verdict& verdict,
                                    const OptimizationOptions& options) const {
  throw Unverifiable(fmt::format("{}: {}the optimized model cannot be verified: {}; set {} to have it even so",
                                 source_.name(), consequence, verdict.detail, options.no_verify_option));
}

Optimization::Saved Optimization::SaveTo(const std::string& path, const OptimizationOptions& options) {
  RequireNotExternalData(model_, path);
  const Verdict verdict = TransformAndVerify(options);
  if (!verdict.verified && options.if_unverified == IfUnverified::kSaveAsNewFile && HoldsSomething(path))
    RefuseUnverified(fmt::format("{} was not replaced, because ", path), verdict, options);
  return {SaveModel(model_, path), verdict};
}

ModelSource Optimization::ToMemory(const OptimizationOptions& options) {
  TransformAndVerify(options);
  return ModelSource::FromBytes(InContext([&] { return source_.name(); }, [&] { return SerializeModel(model_); }));
}

}  // namespace edgeinfer
