// Plans one run:
//   1. Give each step its output shapes and its mode, computing at once what depends only on shapes and constants.
//   2. Take the outputs that a session carries to its next run, or hands to its caller, out of the arena.
//   3. Replay the run's allocations, to give every other tensor its offset in the arena.
#include "runtime/interpreter/plan.h"

#include <algorithm>

#include "ops/evaluate.h"
#include "runtime/interpreter/arena_layout.h"

namespace edgeinfer {
namespace {

// Shape arithmetic, and the index tensors and masks made from it, are computed once per plan up to this size.
constexpr int64_t kLargestPrecomputed = 256 << 10;
constexpr int64_t kPrecomputedPerPlan = 8 << 20;
constexpr int64_t kAlwaysPrecomputed = 256;  // Even past that total, as later shapes may depend on it.

class Planner {
 public:
  Planner(const Program& program, const Plan* previous, const std::vector<OutputUse>& uses)
      : program_(program), previous_(previous != nullptr && previous->uses == uses ? previous : nullptr) {
    plan_.uses = uses;
    plan_.values = program.constants;
  }

  Plan Make(std::span<const Tensor* const> inputs, std::span<const Carried> carried) && {
    for (size_t i = 0; i < inputs.size(); ++i) {
      // A sequence's length says nothing about what it holds.
      if (inputs[i]->dtype() != DType::kSequence)
        plan_.values[program_.inputs[i]] = {inputs[i]->dtype(), inputs[i]->shape(), nullptr};
    }
    const std::vector<bool> needed = NeededSteps();
    for (const Step& step : program_.steps) {
      const auto plan_step = [&] { return needed[plan_.modes.size()] ? PlanStep(step) : StepMode::kDone; };
      plan_.modes.push_back(InContext([&] { return step.description; }, plan_step));
    }
    const std::vector<size_t> last_uses = LastUsesThroughViews();
    PlaceOutsideArena(carried, last_uses);
    LayOutArena(last_uses);
    return std::move(plan_);
  }

 private:
  std::vector<bool> NeededSteps() const {
    std::vector<bool> needed(program_.steps.size(), true);
    if (plan_.uses.empty()) return needed;
    std::vector<bool> is_read(plan_.values.size());
    for (size_t k = 0; k < plan_.uses.size(); ++k) {
      if (plan_.uses[k] != OutputUse::kSkipped) is_read[program_.outputs[k]] = true;
    }
    for (size_t i = needed.size(); i-- > 0;) {
      const Step& step = program_.steps[i];
      needed[i] = std::ranges::any_of(step.outputs, [&](Slot slot) { return slot != kNoSlot && is_read[slot]; });
      for (const Slot slot : step.inputs) {
        if (needed[i] && slot != kNoSlot) is_read[slot] = true;
      }
    }
    return needed;
  }

  StepMode PlanStep(const Step& step) {
    if (previous_ != nullptr && HasSameInputs(step, plan_, *previous_)) return AsBefore(step);
    const std::vector<const Tensor*> inputs = PointersTo<const Tensor>(plan_.values, step.inputs);
    const auto is_late = [](const Tensor* input) { return input != nullptr && !input->defined(); };
    if (!step.bodies.empty() || std::any_of(inputs.begin(), inputs.end(), is_late)) return StepMode::kLate;
    const Inputs in(inputs);
    const std::optional<std::vector<Tensor>> layouts = StaticLayouts(step.op->InferOutputs(Operands(in)));
    const auto has_strings = [](const Tensor& layout) { return layout.dtype() == DType::kString; };
    if (!layouts || std::ranges::any_of(*layouts, has_strings)) return StepMode::kLate;

    int64_t bytes = 0;
    for (const Tensor& layout : *layouts) bytes = CheckedAdd(bytes, layout.byte_count());
    const auto is_known = [](const Tensor* input) { return input == nullptr || input->has_data(); };
    const OpSpec& spec = step.op->spec();
    const bool computable = !spec.has(kRandom) && step.clamp.is_identity() &&
                            (spec.has(kShapeOnly) || std::all_of(inputs.begin(), inputs.end(), is_known));
    const bool precomputes =
        bytes == 0 ||
        (computable && bytes <= std::min(kLargestPrecomputed, std::max(spare_bytes_, kAlwaysPrecomputed)));
    if (precomputes) spare_bytes_ -= bytes;
    const std::vector<Tensor> results = precomputes ? Evaluate(*step.op, in) : *layouts;
    for (size_t k = 0; k < results.size(); ++k) {
      const Slot slot = step.outputs[k];
      if (slot == kNoSlot) continue;
      // A value that comes out as before keeps its memory, by which its readers see that it has not changed.
      const bool as_before = precomputes && previous_ != nullptr && previous_->values[slot].has_data() &&
                             previous_->values[slot] == results[k];
      plan_.values[slot] = as_before ? previous_->values[slot] : results[k];
    }
    if (precomputes) return StepMode::kDone;
    const std::vector<Tensor*> outputs = PointersTo<Tensor>(plan_.values, step.outputs);
    return step.op->IsView(in, Outputs(outputs)) ? StepMode::kView : StepMode::kPlanned;
  }

  StepMode AsBefore(const Step& step) {
    for (const Slot slot : step.outputs) {
      if (slot == kNoSlot) continue;
      plan_.values[slot] = previous_->values[slot];
      if (plan_.values[slot].has_data()) spare_bytes_ -= plan_.values[slot].byte_count();
    }
    return previous_->modes[plan_.modes.size()];
  }

  bool CanOverwrite(const Step& step, Slot input) const {
    if (!step.kernel || !step.kernel->works_in_place()) return false;
    const Tensor& output = plan_.values[step.outputs[0]];
    return plan_.values[input].count() == output.count() && plan_.values[input].dtype() == output.dtype();
  }

  // An input whose memory the output can take over: in the arena, of the same size, and not needed afterwards.
  Slot ReusableInput(const Step& step, size_t now) const {
    for (const Slot input : step.inputs) {
      if (input != kNoSlot && owners_[input] != kNoSlot && ends_[owners_[input]] == now && CanOverwrite(step, input))
        return input;
    }
    return kNoSlot;
  }

  void Share(Slot slot, Slot with, const std::vector<size_t>& last_uses) {
    const Slot owner = owners_[slot] = owners_[with];
    if (owner != kNoSlot) ends_[owner] = std::max(ends_[owner], last_uses[slot]);
  }

  // A view that comes later would keep memory alive that has already been counted as free, so views go first.
  std::vector<size_t> LastUsesThroughViews() const {
    std::vector<size_t> last_uses = LastUses(program_);
    for (size_t i = program_.steps.size(); i-- > 0;) {
      const Step& step = program_.steps[i];
      if (plan_.modes[i] == StepMode::kView)
        last_uses[step.inputs[0]] = std::max(last_uses[step.inputs[0]], last_uses[step.outputs[0]]);
    }
    return last_uses;
  }

  void PlaceOutsideArena(std::span<const Carried> carried, const std::vector<size_t>& last_uses) {
    is_outside_.assign(plan_.values.size(), false);
    if (carried.empty() && plan_.uses.empty()) return;
    std::vector<size_t> makers(plan_.values.size(), kNoStep);
    for (size_t i = 0; i < program_.steps.size(); ++i) {
      for (const Slot output : program_.steps[i].outputs) {
        if (output != kNoSlot) makers[output] = i;
      }
    }
    const auto is_made = [&](Slot slot, StepMode mode) {
      return makers[slot] != kNoStep && plan_.modes[makers[slot]] == mode;
    };
    const auto take_out = [&](size_t output) {
      Slot slot = program_.outputs[output];
      while (is_made(slot, StepMode::kView)) slot = program_.steps[makers[slot]].inputs[0];
      if (!is_made(slot, StepMode::kPlanned) || is_outside_[slot]) return kNoSlot;
      is_outside_[slot] = true;
      return slot;
    };
    for (const auto& [output, input] : carried) {
      CarriedPlace& place = plan_.carried.emplace_back();
      const Slot slot = take_out(output);
      if (slot == kNoSlot) continue;
      const Slot old = program_.inputs[input];
      const size_t now = makers[slot];
      const Step& step = program_.steps[now];
      place = {slot,
               last_uses[old] < now || (last_uses[old] == now && step.outputs[0] == slot && CanOverwrite(step, old))};
    }
    for (size_t k = 0; k < plan_.uses.size(); ++k)
      plan_.detached.push_back(plan_.uses[k] == OutputUse::kDetached ? take_out(k) : kNoSlot);
  }

  void LayOutArena(const std::vector<size_t>& last_uses) {
    owners_.assign(plan_.values.size(), kNoSlot);
    ends_ = last_uses;
    plan_.offsets.assign(plan_.values.size(), Plan::kNotInArena);
    ArenaLayout arena;
    for (size_t now = 0; now < program_.steps.size(); ++now) {
      const Step& step = program_.steps[now];
      if (plan_.modes[now] == StepMode::kView) Share(step.outputs[0], step.inputs[0], last_uses);
      if (plan_.modes[now] == StepMode::kPlanned) PlaceOutputs(step, now, last_uses, arena);
      for (const std::vector<Slot>* slots : {&step.inputs, &step.outputs}) {
        for (const Slot slot : *slots) {
          const Slot owner = slot == kNoSlot ? kNoSlot : owners_[slot];
          if (owner == kNoSlot || ends_[owner] != now) continue;
          arena.Free(plan_.offsets[owner], plan_.values[owner].byte_count());
          ends_[owner] = kNoStep;
        }
      }
    }
    plan_.arena_bytes = arena.size();
  }

  void PlaceOutputs(const Step& step, size_t now, const std::vector<size_t>& last_uses, ArenaLayout& arena) {
    if (const Slot input = ReusableInput(step, now); input != kNoSlot && !is_outside_[step.outputs[0]]) {
      Share(step.outputs[0], input, last_uses);
      plan_.offsets[step.outputs[0]] = plan_.offsets[owners_[input]];
      return;
    }
    for (const Slot output : step.outputs) {
      if (output == kNoSlot || is_outside_[output]) continue;
      owners_[output] = output;
      plan_.offsets[output] = arena.Allocate(plan_.values[output].byte_count());
    }
  }

  static constexpr size_t kNoStep = ~size_t{0};

  const Program& program_;
  const Plan* previous_;
  Plan plan_;
  int64_t spare_bytes_ = kPrecomputedPerPlan;
  std::vector<bool> is_outside_;
  std::vector<Slot> owners_;  // Per slot, the slot that its arena memory was allocated for.
  std::vector<size_t> ends_;  // Per owner, the last step that needs that memory.
};

}  // namespace

Plan MakePlan(const Program& program, std::span<const Tensor* const> inputs, std::span<const Carried> carried,
              const Plan* previous, const std::vector<OutputUse>& uses) {
  return Planner(program, previous, uses).Make(inputs, carried);
}

bool HasSameInputs(const Step& step, const Plan& a, const Plan& b) {
  return std::ranges::all_of(step.inputs, [&](Slot slot) {
    return slot == kNoSlot ||
           (a.values[slot].SameTypeAndShape(b.values[slot]) && a.values[slot].bytes() == b.values[slot].bytes());
  });
}

std::vector<size_t> LastUses(const Program& program) {
  std::vector<size_t> last(program.constants.size());
  const auto note = [&](const std::vector<Slot>& slots, size_t when) {
    for (const Slot slot : slots) {
      if (slot != kNoSlot) last[slot] = when;
    }
  };
  for (size_t i = 0; i < program.steps.size(); ++i) {
    note(program.steps[i].inputs, i);
    note(program.steps[i].outputs, i);
  }
  note(program.outputs, program.steps.size());
  return last;
}

}  // namespace edgeinfer
