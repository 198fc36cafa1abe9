// The kernels of If, Loop and Scan. Each body has an executor of its own.
#pragma once

#include <memory>
#include <vector>

#include "runtime/interpreter/executor.h"

namespace edgeinfer {

class ControlFlowRunner {
 public:
  ControlFlowRunner(const ControlFlowRunner&) = delete;
  ControlFlowRunner& operator=(const ControlFlowRunner&) = delete;
  virtual ~ControlFlowRunner() = default;

  // Assigns the outputs, which share no memory with the inputs or a body's arena.
  virtual void Run(Inputs in, Outputs out) = 0;

  void AppendProfile(std::vector<ProfileEntry>& entries) const;

 protected:
  struct Body {
    std::unique_ptr<Executor> executor;
    size_t first_capture;                  // Among the step's inputs.
    std::vector<const Tensor*> arguments;  // The runner sets the body's own; Run() adds the captures.

    std::span<const Tensor* const> Run(Inputs step_inputs);
  };

  ControlFlowRunner(const Step& step, RunResources& resources);

  BufferPool& buffers_;
  std::vector<Body> bodies_;
  size_t operand_count_;  // The inputs that are not captures.
};

std::unique_ptr<ControlFlowRunner> MakeControlFlowRunner(const Step& step, RunResources& resources);

}  // namespace edgeinfer
