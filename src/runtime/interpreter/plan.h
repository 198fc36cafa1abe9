// What one set of input shapes decides: every other shape that it can, the shape arithmetic, and the arena.
#pragma once

#include <span>
#include <vector>

#include "lowering/program.h"
#include "runtime/output_use.h"

namespace edgeinfer {

enum class StepMode : uint8_t {
  kDone,     // Computed while planning, has only empty outputs, or serves only outputs that are skipped.
  kView,     // Its output shares its input's memory.
  kPlanned,  // Its outputs are in the arena.
  kLate,     // A shape depends on data, or it makes strings. The executor infers and allocates when it gets there.
};

// An output that is the next run's input. Both are positions in the program's lists.
struct Carried {
  size_t output;
  size_t input;
};

// Where a carried output is computed, which is outside the arena.
struct CarriedPlace {
  Slot slot = kNoSlot;         // None if no planned step makes it, or if another carried output has that slot.
  bool may_overwrite = false;  // It can be written over its input.
};

struct Plan {
  static constexpr int64_t kNotInArena = -1;

  // Per slot. A tensor has data if its value is already known, and is undefined if it is late.
  std::vector<Tensor> values;
  std::vector<int64_t> offsets;
  std::vector<StepMode> modes;
  std::vector<CarriedPlace> carried;
  std::vector<OutputUse> uses;  // Per output, or empty if all are read.
  std::vector<Slot> detached;   // For each of those, where it is computed outside the arena, if it is.
  int64_t arena_bytes = 0;
};

// Fails, naming the node, if the shapes do not fit the program. Only the inputs' types and shapes are read.
// A step whose inputs are as in the `previous` plan is taken from there.
Plan MakePlan(const Program& program, std::span<const Tensor* const> inputs, std::span<const Carried> carried = {},
              const Plan* previous = nullptr, const std::vector<OutputUse>& uses = {});

// Whether two plans give a step inputs of the same types and shapes, and the same memory where they know the values.
bool HasSameInputs(const Step& step, const Plan& a, const Plan& b);

// Per slot, the last step that reads it, or that makes it if none does. For an output, the number of steps.
std::vector<size_t> LastUses(const Program& program);

// Null for kNoSlot.
template <typename T>
std::vector<T*> PointersTo(std::vector<Tensor>& values, const std::vector<Slot>& slots) {
  std::vector<T*> pointers;
  pointers.reserve(slots.size());
  for (const Slot slot : slots) pointers.push_back(slot == kNoSlot ? nullptr : &values[slot]);
  return pointers;
}

}  // namespace edgeinfer
