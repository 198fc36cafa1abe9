#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "base/tensor.h"
#include "kernels/thread_pool.h"

namespace edgeinfer {

// For int8 data: real = scale * (integer - zero_point).
struct Int8Scaling {
  float scale = 1;
  int8_t zero_point = 0;
};

struct Workspace {
  ThreadPool& threads;
  std::byte* scratch;  // As much as Prepare() asked for, shared with every other kernel.
};

// A fast implementation of one node. Its constructor packs weights, once. Shapes have been checked by the operator's
// shape rule, and at least one output is not empty.
class Kernel {
 public:
  Kernel() = default;
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  virtual ~Kernel() = default;

  // As the profile shows it: "xnnpack/conv".
  virtual std::string_view name() const = 0;

  // Called whenever shapes change. An input has data here only if it keeps its value until the next call.
  // Returns the scratch bytes that Run() needs, or nullopt to leave these shapes to the reference kernel, which a
  // kernel that packs inputs must not do.
  virtual std::optional<int64_t> Prepare(Inputs in, Outputs out, ThreadPool& threads) = 0;

  // Does not allocate, unless it has to pack computed weights.
  virtual void Run(Inputs in, Outputs out, Workspace workspace) = 0;

  // Whether it has its own copy of this constant input, which then arrives without data.
  virtual bool Packs(size_t /*input*/) const { return false; }
  // Whether the output may lie on top of an input of the same size.
  virtual bool works_in_place() const { return false; }
};

using KernelPtr = std::unique_ptr<Kernel>;

}  // namespace edgeinfer
