#include "runtime/plan.h"

#include <algorithm>

#include "ops/evaluate.h"
#include "runtime/arena_layout.h"

namespace edgeinfer {
namespace {

// Shape arithmetic, and the index tensors and masks made from it, are computed once per plan up to this size.
constexpr int64_t kLargestPrecomputed = 256 << 10;
constexpr int64_t kPrecomputedPerPlan = 8 << 20;

std::vector<Tensor> Precompute(const Step& step, Inputs in) {
  const std::lock_guard lock(*step.op_in_use);
  return Evaluate(*step.op, in);
}

class Planner {
 public:
  explicit Planner(const Program& program) : program_(program) { plan_.values = program.constants; }

  Plan Make(std::span<const Tensor* const> inputs) && {
    for (size_t i = 0; i < inputs.size(); ++i) {
      // A sequence's length says nothing about what it holds.
      if (inputs[i]->dtype() != DType::kSequence)
        plan_.values[program_.inputs[i]] = {inputs[i]->dtype(), inputs[i]->shape(), nullptr};
    }
    for (const Step& step : program_.steps) {
      plan_.modes.push_back(InContext([&] { return step.description; }, [&] { return PlanStep(step); }));
    }
    LayOutArena();
    return std::move(plan_);
  }

 private:
  StepMode PlanStep(const Step& step) {
    const std::vector<const Tensor*> inputs = PointersTo<const Tensor>(plan_.values, step.inputs);
    const auto is_late = [](const Tensor* input) { return input != nullptr && !input->defined(); };
    if (!step.bodies.empty() || std::any_of(inputs.begin(), inputs.end(), is_late)) return StepMode::kLate;
    const Inputs in(inputs);
    const std::optional<std::vector<Tensor>> layouts = StaticLayouts(step.op->InferOutputs(Operands(in)));
    if (!layouts) return StepMode::kLate;

    int64_t bytes = 0;
    for (const Tensor& layout : *layouts) bytes = CheckedAdd(bytes, layout.byte_count());
    const auto is_known = [](const Tensor* input) { return input == nullptr || input->has_data(); };
    const OpSpec& spec = step.op->spec();
    const bool computable = !spec.has(kRandom) && step.clamp.is_identity() &&
                            (spec.has(kShapeOnly) || std::all_of(inputs.begin(), inputs.end(), is_known));
    const bool precomputes =
        bytes == 0 || (computable && bytes <= std::min(kLargestPrecomputed, std::max<int64_t>(spare_bytes_, 256)));
    if (precomputes) spare_bytes_ -= bytes;
    const std::vector<Tensor> results = precomputes ? Precompute(step, in) : *layouts;
    for (size_t k = 0; k < results.size(); ++k) {
      if (step.outputs[k] != kNoSlot) plan_.values[step.outputs[k]] = results[k];
    }
    if (precomputes) return StepMode::kDone;
    const std::vector<Tensor*> outputs = PointersTo<Tensor>(plan_.values, step.outputs);
    return step.op->IsView(in, Outputs(outputs)) ? StepMode::kView : StepMode::kPlanned;
  }

  // An input whose memory the output can take over: in the arena, of the same size, and not needed afterwards.
  Slot ReusableInput(const Step& step, size_t now) const {
    if (!step.kernel || !step.kernel->works_in_place()) return kNoSlot;
    const Tensor& output = plan_.values[step.outputs[0]];
    for (const Slot input : step.inputs) {
      if (input == kNoSlot || owners_[input] == kNoSlot || ends_[owners_[input]] != now) continue;
      if (plan_.values[input].count() == output.count() && plan_.values[input].dtype() == output.dtype()) return input;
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

  void LayOutArena() {
    const std::vector<size_t> last_uses = LastUsesThroughViews();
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
          ends_[owner] = kFreed;
        }
      }
    }
    plan_.arena_bytes = arena.size();
  }

  void PlaceOutputs(const Step& step, size_t now, const std::vector<size_t>& last_uses, ArenaLayout& arena) {
    if (const Slot input = ReusableInput(step, now); input != kNoSlot) {
      Share(step.outputs[0], input, last_uses);
      plan_.offsets[step.outputs[0]] = plan_.offsets[owners_[input]];
      return;
    }
    for (const Slot output : step.outputs) {
      if (output == kNoSlot) continue;
      owners_[output] = output;
      plan_.offsets[output] = arena.Allocate(plan_.values[output].byte_count());
    }
  }

  static constexpr size_t kFreed = ~size_t{0};

  const Program& program_;
  Plan plan_;
  int64_t spare_bytes_ = kPrecomputedPerPlan;
  std::vector<Slot> owners_;  // Per slot, the slot that its arena memory was allocated for.
  std::vector<size_t> ends_;  // Per owner, the last step that needs that memory.
};

}  // namespace

Plan MakePlan(const Program& program, std::span<const Tensor* const> inputs) { return Planner(program).Make(inputs); }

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
