#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "base/tensor.h"
#include "kernels/platform/thread_pool.h"
#include "kernels/refusal.h"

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

class Kernel;
using KernelPtr = std::unique_ptr<Kernel>;
using KernelChoice = OrRefusal<KernelPtr>;

// A fast implementation of one node. Its constructor packs weights, once. Shapes have been checked by the operator's
// shape rule, and at least one output is not empty.
class Kernel {
 public:
  Kernel() = default;
  Kernel& operator=(const Kernel&) = delete;
  virtual ~Kernel() = default;

  // The kernel that lowering makes is never prepared or run: each executor works with a clone of it. So this is
  // called only on an unprepared kernel, perhaps by several threads at once. Clones share the packed weights, which
  // nothing may write after the constructor, and no other state.
  virtual KernelPtr Clone() const = 0;

  // As the profile shows it: "xnnpack/conv".
  virtual std::string_view name() const = 0;

  // Called whenever shapes change. An input has data here only if it keeps its value until the next call.
  // Returns the scratch bytes that Run() needs, or a refusal to leave these shapes to the reference kernel, which a
  // kernel that packs inputs must not do.
  virtual OrRefusal<int64_t> Prepare(Inputs in, Outputs out, ThreadPool& threads) = 0;

  // Does not allocate, unless it has to pack computed weights.
  virtual void Run(Inputs in, Outputs out, Workspace workspace) = 0;

  // Whether it has its own copy of this constant input, which then arrives without data.
  virtual bool Packs(size_t /*input*/) const { return false; }
  // Whether the output may lie on top of an input of the same size.
  virtual bool works_in_place() const { return false; }

 protected:
  Kernel(const Kernel&) = default;
};

// Clone() for a kernel whose copy is enough. Copies of a Tensor share its elements, so packed weights go in one, and
// working tensors are made in Prepare().
template <typename Self, typename Base = Kernel>
class CopyableKernel : public Base {
 public:
  using Base::Base;
  KernelPtr Clone() const final { return std::make_unique<Self>(static_cast<const Self&>(*this)); }
};

}  // namespace edgeinfer
