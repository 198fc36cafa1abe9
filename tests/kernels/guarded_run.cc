#include "guarded_run.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "base/memory.h"
#include "lowering/lower.h"
#include "lowering/rewrites/compact_weights.h"
#include "ops/evaluate.h"
#include "runtime/load.h"
#include "support/scoped.h"
#include "transforms/transformer.h"

namespace edgeinfer {
namespace {

enum class Guard { kBefore, kAfter };

// Filled with NaN, which would show in any result that depended on it.
std::shared_ptr<std::byte> GuardedBytes(size_t size, Guard guard) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t usable = RoundUp(size + 1, page);
  auto* start =
      static_cast<std::byte*>(mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  Require(start != MAP_FAILED && mprotect(start + page, usable, PROT_READ | PROT_WRITE) == 0, "cannot map memory");
  std::memset(start + page, 0xff, usable);
  return {start + page + (guard == Guard::kAfter ? usable - size : 0),
          [=](std::byte* /*bytes*/) { munmap(start, usable + 2 * page); }};
}

Tensor Guarded(const Tensor& layout, size_t readable_past_end, Guard guard) {
  return {layout.dtype(), layout.shape(), GuardedBytes(ToSize(layout.byte_count()) + readable_past_end, guard)};
}

std::vector<Tensor> RunStep(const Step& step, const std::vector<Tensor>& values, ThreadPool& threads, Guard guard) {
  std::vector<Tensor> copies(step.inputs.size());
  std::vector<const Tensor*> in;
  for (const Slot slot : step.inputs) {
    Tensor& copy = copies[in.size()];
    in.push_back(slot == kNoSlot ? nullptr : &copy);
    if (slot == kNoSlot) continue;
    copy = values[slot].has_data() ? Guarded(values[slot], kOverreadBytes, guard) : values[slot];
    if (copy.has_data()) copy.CopyFrom(values[slot]);
  }
  if (!step.kernel) return Evaluate(*step.op, Inputs(in));
  std::vector<Tensor> results = StaticLayouts(step.op->InferOutputs(Operands(Inputs(in)))).value();
  std::vector<Tensor*> out;
  out.reserve(results.size());
  for (Tensor& result : results) out.push_back(&(result = Guarded(result, 0, guard)));
  const KernelPtr kernel = step.kernel->Clone();
  const OrRefusal<int64_t> scratch = kernel->Prepare(Inputs(in), Outputs(out), threads);
  if (!scratch) return Evaluate(*step.op, Inputs(in));
  const size_t slack = kernel->name().starts_with("tiles/") ? 0 : kOverreadBytes;
  kernel->Run(Inputs(in), Outputs(out),
              {threads, GuardedBytes(RoundUp(ToSize(*scratch), kAlignment) + slack, guard).get()});
  return results;
}

Tensor RunProgram(const Program& program, const std::vector<Tensor>& inputs, int thread_count, Guard guard) {
  ThreadPool threads(thread_count);
  std::vector<Tensor> values = program.constants;
  for (size_t i = 0; i < inputs.size(); ++i) values[program.inputs[i]] = inputs[i];
  for (const Step& step : program.steps) {
    const std::vector<Tensor> results = RunStep(step, values, threads, guard);
    for (size_t k = 0; k < results.size(); ++k) values[step.outputs[k]] = results[k];
  }
  return values[program.outputs[0]];
}

}  // namespace

testing::AssertionResult GuardedMatchesReference(const std::string& text, const GuardedRun& run) {
  const ModelSource source = SourceOf(text);
  Session reference(source, AtLevel(EI_LEVEL_NONE));
  const std::vector<Tensor> inputs = InputsFor(reference);
  const Tensor& want = *reference.Run(inputs)[0];
  for (const Loops& loops : UsableLoops()) {
    const ScopedLoops scope(loops);
    Diagnosis diagnosis;
    Model model = LoadForRun(source, diagnosis);
    KeepWeightsCompact(model, run.options);
    TransformForRun(model, TransformConfig());
    const Program program = Lower(std::move(model), KernelSet::kFast, run.options);
    std::string kernels;
    for (const Step& step : program.steps) kernels.append(step.kernel ? step.kernel->name() : "view").append(" ");
    auto failure = testing::AssertionFailure() << loops.instruction_set << " ran " << kernels << "for " << text << ": ";
    if (kernels.find(run.kernel) == std::string::npos) return failure << "no " << run.kernel;
    const Tensor got = RunProgram(program, inputs, run.thread_counts[0], Guard::kBefore);
    if (const auto mismatch = FindMismatch(got, want, {.absolute = run.tolerance * LargestMagnitude(want)}))
      return failure << *mismatch;
    for (const int threads : run.thread_counts) {
      if (const auto mismatch = FindMismatch(RunProgram(program, inputs, threads, Guard::kAfter), got, {}))
        return failure << "on " << threads << " threads " << *mismatch;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace edgeinfer
