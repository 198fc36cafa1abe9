#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/cancellation.h"
#include "runtime/loaded_model.h"
#include "runtime/output_use.h"
#include "runtime/profile.h"
#include "runtime/state.h"

namespace edgeinfer {

class Executor;
struct RunResources;

inline constexpr int kMostThreads = 256;

struct SessionOptions {
  // At EI_LEVEL_NONE the graph runs as written, on the reference kernels.
  TransformConfig transform;
  int threads = 0;  // 0 for every usable core.
  KernelOptions kernels;
};

// The threads, plans, state and working memory that run a model, for one caller at a time. Every error names the
// model's file, and leaves the session usable.
class Session {
 public:
  explicit Session(ModelSource source, const SessionOptions& options = {});
  // Shares the weights with the model's other sessions.
  Session(std::shared_ptr<const LoadedModel> model, int threads);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  const std::shared_ptr<const LoadedModel>& model() const { return model_; }
  const ModelSource& source() const { return model_->source(); }
  const std::vector<InputInfo>& inputs() const { return model_->inputs(); }
  const std::vector<OutputInfo>& outputs() const { return model_->outputs(); }
  int threads() const;

  // Takes a tensor per entry of inputs(); an undefined one leaves its default, or an optional empty. Shapes may differ
  // on every call. The results last until the next call, to which they may be passed. Throws Interrupted if
  // `cancellation` stops it.
  std::span<const Tensor* const> Run(std::span<const Tensor> inputs, Cancellation* cancellation = nullptr);

  // From now on each link's output is its input's value in the next run; earlier links and values are forgotten. In
  // Run(), a tensor for such an input replaces the state, as the first run must, and an undefined one continues.
  void CarryState(std::span<const StateLink> links);
  // Gives link `k` new memory of just this size, which the caller fills before the next run. A cache grows so.
  Tensor ReplaceState(size_t k, DType dtype, const Shape& shape);
  // Its values last until the next run.
  const SessionState& state() const { return state_; }

  // For the runs from now on. An output that is carried as state cannot be skipped.
  void SetOutputUse(size_t output, OutputUse use);
  // Asked, before each run, for the memory of each detached output. It must be padded like all of ours.
  using OutputMemory = std::function<std::shared_ptr<std::byte>(size_t output, const Tensor& layout)>;
  void SetOutputMemory(OutputMemory provide) { output_memory_ = std::move(provide); }
  // Whether later runs leave alone this result, whose shape was not planned, for as long as the caller holds it.
  bool CanLend(const Tensor& result) const;

  // The working memory that Run() plans for such inputs, which need no data.
  int64_t PlannedBytes(std::span<const Tensor> inputs);

  void StartProfiling();
  // Of the runs since then, or since the last that failed.
  std::vector<ProfileEntry> Profile() const;
  void SetTracing(bool on);
  // The steps of the last run, in the order in which they ended. They last until the next.
  std::span<const TraceEvent> Trace() const;

 private:
  struct Variant {
    std::vector<bool> given;  // Per input. The defaults of the others are constants.
    std::shared_ptr<const Program> program;
    std::unique_ptr<Executor> executor;  // Made when it is needed.
  };

  void TakeInputs(std::span<const Tensor> inputs);
  Variant& ChooseVariant();
  std::unique_ptr<Executor> MakeExecutor(const Variant& variant) const;
  Executor& Bind(std::span<const Tensor> inputs);
  void PlaceDetached(Executor& executor);
  void DiscardWorkingState();

  std::shared_ptr<const LoadedModel> model_;
  std::unique_ptr<RunResources> resources_;
  // The one with every default, and the last one that overrode some.
  Variant usual_;
  Variant overriding_;
  const Variant* last_used_ = &usual_;
  SessionState state_;
  std::vector<OutputUse> output_uses_;  // Empty until one is set.
  OutputMemory output_memory_;
  std::vector<Tensor> taken_;  // Per input, for the run in progress.
  std::vector<const Tensor*> arguments_;
};

}  // namespace edgeinfer
