// Runs a program:
//   1. Find or make the plan for the inputs' shapes, and prepare the kernels of the steps whose inputs it changes.
//   2. Run the steps in order. A late one is inferred, prepared and given memory when it is reached.
#include "runtime/interpreter/executor.h"

#include <algorithm>
#include <chrono>

#include "ops/evaluate.h"
#include "runtime/interpreter/control_flow.h"
#include "runtime/interpreter/poisoning.h"

namespace edgeinfer {
namespace {

constexpr size_t kMostPlans = 8;
constexpr size_t kMostTraceEvents = 100'000;  // In one run, which a long Loop could exceed.
constexpr int64_t kOverread = kOverreadBytes;

Tensor LayoutOf(const Tensor& tensor) { return {tensor.dtype(), tensor.shape(), nullptr}; }

int64_t Now() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

}  // namespace

struct Executor::StepState {
  const Step* step = nullptr;
  KernelPtr kernel;
  std::any scratch;
  std::any* kept = &scratch;  // See Operator::RunKeeping().
  std::vector<const Tensor*> inputs;
  std::vector<Tensor*> outputs;
  std::unique_ptr<ControlFlowRunner> control_flow;
  std::vector<Slot> last_read_here;

  StepMode mode = StepMode::kDone;
  bool uses_kernel = false;
  // For a late step whose output shapes follow from its input shapes alone: those for which it is prepared.
  std::vector<Tensor> prepared_for;

  int64_t calls = 0;
  int64_t nanoseconds = 0;

  std::string_view kernel_name() const {
    if (mode == StepMode::kView) return "view";
    return control_flow ? "control-flow" : uses_kernel ? kernel->name() : "reference";
  }
};

Executor::Executor(const Program& program, RunResources& resources, std::vector<Carried> carried)
    : program_(program),
      resources_(resources),
      carried_(std::move(carried)),
      values_(program_.constants),
      states_(program_.steps.size()) {
  for (size_t i = 0; i < states_.size(); ++i) {
    const Step& step = program_.steps[i];
    states_[i].step = &step;
    if (step.kernel) states_[i].kernel = step.kernel->Clone();
    if (step.op->spec().has(kRandom)) states_[i].kept = &resources.generators[&step];
    states_[i].inputs = PointersTo<const Tensor>(values_, step.inputs);
    states_[i].outputs = PointersTo<Tensor>(values_, step.outputs);
    if (!step.bodies.empty()) states_[i].control_flow = MakeControlFlowRunner(step, resources);
  }
  const std::vector<size_t> last_uses = LastUses(program_);
  for (Slot slot = 0; slot < values_.size(); ++slot) {
    if (last_uses[slot] < states_.size()) states_[last_uses[slot]].last_read_here.push_back(slot);
  }
  outputs_ = PointersTo<const Tensor>(values_, program_.outputs);
}

Executor::~Executor() = default;

bool Executor::Fits(const Plan& plan, std::span<const Tensor* const> inputs) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& planned = plan.values[program_.inputs[i]];
    if (planned.defined() ? !planned.SameTypeAndShape(*inputs[i]) : inputs[i]->dtype() != DType::kSequence)
      return false;
  }
  return plan.uses == uses_;
}

const Plan& Executor::Prepare(std::span<const Tensor* const> inputs) {
  if (active_ != nullptr && Fits(*active_, inputs)) return *active_;
  const auto found = std::find_if(plans_.begin(), plans_.end(), [&](const Plan& plan) { return Fits(plan, inputs); });
  if (found != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, found);
  } else {
    plans_.push_front(MakePlan(program_, inputs, carried_, active_, uses_));
    if (plans_.size() > kMostPlans) plans_.pop_back();
  }
  Activate(plans_.front());
  return *(active_ = &plans_.front());
}

void Executor::Activate(const Plan& plan) {
  for (const Slot slot : program_.inputs) values_[slot] = plan.values[slot];
  schedule_.clear();
  for (size_t i = 0; i < states_.size(); ++i) {
    StepState& state = states_[i];
    const bool unchanged =
        active_ != nullptr && state.mode == plan.modes[i] && HasSameInputs(*state.step, plan, *active_);
    state.mode = plan.modes[i];
    if (state.mode != StepMode::kDone) schedule_.push_back(&state);
    if (unchanged && state.mode == StepMode::kLate) continue;
    for (const Slot slot : state.step->outputs) {
      if (slot != kNoSlot) values_[slot] = plan.values[slot];
    }
    state.prepared_for.clear();
    if (unchanged || state.mode != StepMode::kPlanned) continue;
    InContext([&] { return state.step->description; },
              [&] { PrepareKernel(state, Inputs(state.inputs), Outputs(state.outputs)); });
  }
  arena_.Reserve(plan.arena_bytes);
  // Only now, so that a kernel being prepared sees data only in what is constant.
  for (Slot slot = 0; slot < values_.size(); ++slot) {
    if (plan.offsets[slot] != Plan::kNotInArena)
      values_[slot].set_memory({arena_.memory(), arena_.data() + plan.offsets[slot]});
  }
}

void Executor::PrepareKernel(StepState& state, Inputs in, Outputs out) {
  Kernel* kernel = state.kernel.get();
  const OrRefusal<int64_t> scratch =
      kernel != nullptr && HasWork(out) ? kernel->Prepare(in, out, resources_.threads) : Refusal();
  state.uses_kernel = static_cast<bool>(scratch);
  if (scratch) resources_.scratch.Reserve(*scratch);
}

std::span<const Tensor* const> Executor::Run(std::span<const Tensor* const> inputs) {
  resources_.CheckCancellation();  // A loop's body may have no steps.
  Prepare(inputs);
  for (size_t i = 0; i < inputs.size(); ++i) values_[program_.inputs[i]] = *inputs[i];
  SetPoisoned(arena_.data(), arena_.capacity(), true);
  const StepState* current = nullptr;
  InContext([&] { return current->step->description; },
            [&] {
              for (StepState* state : schedule_) {
                current = state;
                resources_.CheckCancellation();
                const int64_t start = resources_.profiling ? Now() : 0;
                SetTensorsPoisoned(*state, false);
                RunStep(*state);
                SetTensorsPoisoned(*state, true);
                if (resources_.profiling) NoteTime(*state, start);
              }
            });
  for (const Tensor* output : outputs_) {
    if (kPoisonsArena && Owns(*output)) SetPoisoned(output->bytes(), output->byte_count() + kOverread, false);
  }
  return outputs_;
}

void Executor::NoteTime(StepState& state, int64_t start) {
  const int64_t elapsed = Now() - start;
  state.nanoseconds += elapsed;
  ++state.calls;
  if (resources_.trace && resources_.trace->size() < kMostTraceEvents)
    resources_.trace->push_back({state.step->name, state.step->op_type, state.kernel_name(), start, elapsed});
}

void Executor::SetTensorsPoisoned(const StepState& state, bool poisoned) const {
  if (!kPoisonsArena) return;
  // A late step chooses its kernel as it runs, and a body may hand its captures to one.
  const int64_t overread = state.uses_kernel || state.mode == StepMode::kLate ? kOverread : 0;
  for (const Tensor* input : state.inputs) {
    if (input != nullptr && Owns(*input)) SetPoisoned(input->bytes(), input->byte_count() + overread, poisoned);
  }
  if (state.mode != StepMode::kPlanned) return;
  for (const Tensor* output : state.outputs) {
    if (output != nullptr && Owns(*output)) SetPoisoned(output->bytes(), output->byte_count(), poisoned);
  }
}

void Executor::RunStep(StepState& state) {
  if (state.mode == StepMode::kPlanned) return RunKernel(state);
  if (state.mode == StepMode::kView) return state.outputs[0]->set_memory(state.inputs[0]->memory());
  state.control_flow ? state.control_flow->Run(Inputs(state.inputs), Outputs(state.outputs)) : RunLate(state);
  for (const Slot slot : state.last_read_here) {
    if (!active_->values[slot].defined()) values_[slot].set_memory(nullptr);
  }
}

void Executor::RunKernel(StepState& state) {
  const Step& step = *state.step;
  const Inputs in(state.inputs);
  const Outputs out(state.outputs);
  if (state.uses_kernel) return state.kernel->Run(in, out, {resources_.threads, resources_.scratch.data()});
  step.op->RunKeeping(in, out, *state.kept);
  if (step.clamp.is_identity()) return;
  std::transform(out[0].data<float>(), out[0].data<float>() + out[0].count(), out[0].data<float>(), step.clamp);
}

void Executor::RunLate(StepState& state) {
  const auto same = [](const Tensor& layout, const Tensor* input) {
    return input == nullptr || layout.SameTypeAndShape(*input);
  };
  if (state.prepared_for.empty() ||
      !std::equal(state.prepared_for.begin(), state.prepared_for.end(), state.inputs.begin(), same)) {
    InferLate(state);
  }
  for (Tensor* output : state.outputs) {
    if (output != nullptr) resources_.buffers.Provide(*output);
  }
  if (HasWork(Outputs(state.outputs))) RunKernel(state);
  for (Tensor* output : state.outputs) {
    if (output != nullptr) output->HoldStrings();
  }
}

// First without the values that change from run to run: if the shapes follow even so, they can be kept.
void Executor::InferLate(StepState& state) {
  const Step& step = *state.step;
  state.prepared_for.clear();
  std::vector<Tensor> fixed(step.inputs.size());
  std::vector<const Tensor*> pointers = state.inputs;
  for (size_t i = 0; i < fixed.size(); ++i) {
    if (pointers[i] == nullptr) continue;
    fixed[i] = active_->values[step.inputs[i]].has_data() ? *pointers[i] : LayoutOf(*pointers[i]);
    pointers[i] = &fixed[i];
  }
  std::vector<TensorType> types = step.op->InferOutputs(Operands(Inputs(pointers)));
  const bool repeatable = StaticLayouts(types).has_value();
  const Inputs in(repeatable ? pointers : state.inputs);
  if (!repeatable) types = InferFromValues(*step.op, in);
  for (size_t k = 0; k < types.size(); ++k) {
    // What is still open, the reference kernel replaces.
    if (state.outputs[k] != nullptr)
      *state.outputs[k] = {types[k].dtype, types[k].StaticShape().value_or(Shape()), nullptr};
  }
  PrepareKernel(state, in, Outputs(state.outputs));
  if (repeatable) state.prepared_for = std::move(fixed);
}

void Executor::AppendProfile(std::vector<ProfileEntry>& entries) const {
  for (const StepState& state : states_) {
    if (state.calls == 0) continue;
    const Step& step = *state.step;
    const bool has_output = !state.outputs.empty() && state.outputs[0] != nullptr;
    const size_t own = entries.size();
    entries.push_back({step.name, step.op_type, std::string(state.kernel_name()),
                       has_output ? ToString(*state.outputs[0]) : "", state.calls, state.nanoseconds});
    if (state.control_flow) state.control_flow->AppendProfile(entries);
    for (size_t inner = own + 1; inner < entries.size(); ++inner)
      entries[own].nanoseconds -= entries[inner].nanoseconds;
  }
}

}  // namespace edgeinfer
