#pragma once

#include <any>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/memory.h"
#include "runtime/cancellation.h"
#include "runtime/interpreter/buffer_pool.h"
#include "runtime/interpreter/plan.h"
#include "runtime/profile.h"

namespace edgeinfer {

// What a program and all its bodies share.
struct RunResources {
  explicit RunResources(int thread_count) : threads(thread_count) {}

  void CheckCancellation() const {
    if (cancellation != nullptr) cancellation->Check();
  }

  ThreadPool threads;
  GrowingBuffer scratch;
  BufferPool buffers;
  // Of the random operators. They outlast the executors, so that a failed run does not restart a seeded sequence.
  std::map<const Step*, std::any> generators;
  Cancellation* cancellation = nullptr;  // Of the run in progress.
  bool profiling = false;
  std::optional<std::vector<TraceEvent>> trace;  // Of the last run, if it is wanted. It needs `profiling`.
};

class ControlFlowRunner;

// Runs one Program, which outlives it, and which other executors may run at the same time. Plans are keyed on the
// inputs' shapes; they share the packed weights and one arena.
class Executor {
 public:
  Executor(const Program& program, RunResources& resources, std::vector<Carried> carried = {});
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor();

  const Program& program() const { return program_; }

  // One per output, or none if all are read.
  void SetOutputUses(const std::vector<OutputUse>& uses) { uses_ = uses; }

  // Run() does this itself. With carried or detached outputs, call it first, and Place() each one that the plan has a
  // slot for.
  const Plan& Prepare(std::span<const Tensor* const> inputs);
  void Place(Slot slot, std::shared_ptr<std::byte> memory) { values_[slot].set_memory(std::move(memory)); }

  // The results are overwritten by the next run, and may share memory with the inputs. An executor whose run has
  // failed must not run again.
  std::span<const Tensor* const> Run(std::span<const Tensor* const> inputs);

  // Whether a run would overwrite this tensor.
  bool Owns(const Tensor& tensor) const { return arena_.Contains(tensor.bytes()); }

  void AppendProfile(std::vector<ProfileEntry>& entries) const;

 private:
  struct StepState;

  bool Fits(const Plan& plan, std::span<const Tensor* const> inputs) const;
  void Activate(const Plan& plan);
  void PrepareKernel(StepState& state, Inputs in, Outputs out);
  void SetTensorsPoisoned(const StepState& state, bool poisoned) const;
  void NoteTime(StepState& state, int64_t start);
  void RunStep(StepState& state);
  void RunKernel(StepState& state);
  void RunLate(StepState& state);
  void InferLate(StepState& state);

  const Program& program_;
  RunResources& resources_;
  std::vector<Carried> carried_;
  std::vector<OutputUse> uses_;
  std::list<Plan> plans_;  // The most recently used first.
  const Plan* active_ = nullptr;
  GrowingBuffer arena_;
  std::vector<Tensor> values_;
  std::vector<StepState> states_;
  std::vector<StepState*> schedule_;  // The steps that the active plan leaves to do.
  std::vector<const Tensor*> outputs_;
};

}  // namespace edgeinfer
