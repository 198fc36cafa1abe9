#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/tensor.h"
#include "graph/value_info.h"
#include "lowering/kernel_options.h"
#include "onnx/model_source.h"
#include "runtime/cancellation.h"
#include "runtime/profile.h"
#include "transforms/config.h"

namespace edgeinfer {

class Executor;
struct Program;
struct RunResources;

inline constexpr int kMostThreads = 256;

struct SessionOptions {
  // At EI_LEVEL_NONE the graph runs as written, on the reference kernels.
  TransformConfig transform;
  int threads = 0;  // 0 for every usable core.
  KernelOptions kernels;
};

struct InputInfo : ValueInfo {
  bool has_default = false;  // It is also an initializer.
};

struct OutputInfo : ValueInfo {
  // For the list of maps that a ZipMap makes, which comes as a matrix: the key of each column.
  std::vector<std::string> keys;
};

// Fails unless `tensor` has the type and the fixed sizes of the input. Run() checks this too.
void CheckInput(const InputInfo& info, const Tensor& tensor);

// A loaded model, for one thread at a time. Every error names the model's file.
class Session {
 public:
  explicit Session(ModelSource source, const SessionOptions& options = {});
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  const ModelSource& source() const { return source_; }
  // In graph order, with overridden dimensions fixed.
  const std::vector<InputInfo>& inputs() const { return inputs_; }
  const std::vector<OutputInfo>& outputs() const { return outputs_; }
  int threads() const;

  // Takes a tensor per entry of inputs(); an undefined one leaves its default. Shapes may differ on every call.
  // The results last until the next call, to which they may be passed. Throws Interrupted if `cancellation` stops it.
  std::span<const Tensor* const> Run(std::span<const Tensor> inputs, Cancellation* cancellation = nullptr);

  // The working memory that Run() plans for such inputs, which need no data.
  int64_t PlannedBytes(std::span<const Tensor> inputs);

  void StartProfiling();
  std::vector<ProfileEntry> Profile() const;

 private:
  struct Variant {
    std::vector<bool> given;  // Per input. The defaults of the others are constants.
    std::unique_ptr<Program> program;
    std::unique_ptr<Executor> executor;
  };

  Variant Build(std::vector<bool> given);
  Executor& Bind(std::span<const Tensor> inputs);

  ModelSource source_;
  TransformConfig config_;
  KernelOptions kernel_options_;
  std::unique_ptr<RunResources> resources_;
  std::vector<InputInfo> inputs_;
  std::vector<OutputInfo> outputs_;
  // The one with every default, and the last one that overrode some.
  Variant usual_;
  Variant overriding_;
  Executor* last_used_ = nullptr;
  std::vector<const Tensor*> arguments_;
  std::vector<Tensor> fed_back_;
};

}  // namespace edgeinfer
