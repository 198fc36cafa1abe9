#include "runtime/kernel_report.h"

#include <algorithm>

#include "ops/evaluate.h"
#include "runtime/interpreter/plan.h"

namespace edgeinfer {
namespace {

constexpr const char* kReferenceKernel = "reference";

class KernelReporter {
 public:
  std::vector<StepReport> Report(const Program& program, std::optional<Plan> plan) && {
    AddProgram(program, plan, 0);
    return std::move(steps_);
  }

 private:
  void AddProgram(const Program& program, std::optional<Plan>& plan, size_t depth) {
    const std::vector<StepMode> modes = plan ? plan->modes : LikelyModes(program);
    for (size_t i = 0; i < program.steps.size(); ++i) {
      const Step& step = program.steps[i];
      StepReport report = {step.name, step.op_type, "", "", depth};
      Describe(step, plan, modes[i], report);
      steps_.push_back(std::move(report));
      // The bodies' captures are the step's last inputs.
      size_t capture = step.inputs.size();
      for (const Program& body : step.bodies) capture -= body.capture_count;
      for (const Program& body : step.bodies) {
        std::optional<Plan> inner = PlanBody(body, plan, std::span(step.inputs).subspan(capture, body.capture_count));
        AddProgram(body, inner, depth + 1);
        capture += body.capture_count;
      }
    }
  }

  // What a plan does for most shapes: it computes what follows from shapes and constants alone, and reshapes in place.
  static std::vector<StepMode> LikelyModes(const Program& program) {
    std::vector<bool> known;
    for (const Tensor& constant : program.constants) known.push_back(constant.has_data());
    std::vector<StepMode> modes;
    for (const Step& step : program.steps) {
      const OpSpec& spec = step.op->spec();
      const auto is_known = [&](Slot slot) { return slot == kNoSlot || known[slot]; };
      const bool done = step.bodies.empty() && !spec.has(kRandom) &&
                        (spec.has(kShapeOnly) || std::all_of(step.inputs.begin(), step.inputs.end(), is_known));
      for (const Slot slot : step.outputs) {
        if (slot != kNoSlot) known[slot] = done;
      }
      modes.push_back(done ? StepMode::kDone : spec.has(kReshapes) ? StepMode::kView : StepMode::kLate);
    }
    return modes;
  }

  // Nothing unless the shapes of all its inputs are known, and fit: a branch for other shapes is never taken.
  static std::optional<Plan> PlanBody(const Program& body, const std::optional<Plan>& outer,
                                      std::span<const Slot> captures) {
    std::optional<std::vector<Tensor>> layouts = StaticLayouts(body.input_types);
    if (!outer || !layouts) return std::nullopt;
    std::vector<const Tensor*> inputs;
    for (const Tensor& layout : *layouts) inputs.push_back(&layout);
    for (const Slot slot : captures) inputs.push_back(&outer->values[slot]);
    if (!std::all_of(inputs.begin(), inputs.end(), [](const Tensor* input) { return input->defined(); }))
      return std::nullopt;
    try {
      return MakePlan(body, inputs);
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  void Describe(const Step& step, std::optional<Plan>& plan, StepMode mode, StepReport& report) {
    if (!step.bodies.empty() || mode == StepMode::kDone || mode == StepMode::kView) {
      report.kernel = !step.bodies.empty() ? "control-flow" : mode == StepMode::kView ? "view" : "precomputed";
      return;
    }
    report.kernel = step.kernel ? step.kernel->name() : kReferenceKernel;
    report.reason = !step.kernel && step.refusals.empty() ? "fast kernels are turned off" : step.refusals;
    if (!step.kernel || !plan || mode != StepMode::kPlanned) return;
    const std::vector<const Tensor*> in = PointersTo<const Tensor>(plan->values, step.inputs);
    const std::vector<Tensor*> out = PointersTo<Tensor>(plan->values, step.outputs);
    const KernelPtr kernel = step.kernel->Clone();
    const OrRefusal<int64_t> scratch = kernel->Prepare(Inputs(in), Outputs(out), threads_);
    report.kernel = scratch ? kernel->name() : kReferenceKernel;
    if (scratch) return;
    if (!report.reason.empty()) report.reason += "; ";
    report.reason += fmt::format("{}: {}", kernel->name(), scratch.refusal().reason);
  }

  ThreadPool threads_{1};
  std::vector<StepReport> steps_;
};

}  // namespace

std::vector<StepReport> ReportKernels(const LoadedModel& model, std::optional<std::span<const Tensor>> inputs) {
  const std::shared_ptr<const Program> program = model.ProgramFor(model.required_inputs());
  if (!inputs) return KernelReporter().Report(*program, std::nullopt);
  std::vector<const Tensor*> given;
  for (const Tensor& input : *inputs) {
    if (input.defined()) given.push_back(&input);
  }
  EI_ASSERT(given.size() == program->inputs.size());
  return KernelReporter().Report(*program, MakePlan(*program, given));
}

}  // namespace edgeinfer
