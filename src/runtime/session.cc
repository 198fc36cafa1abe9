#include "runtime/session.h"

#include <algorithm>

#include "kernels/platform/cpu.h"
#include "runtime/interpreter/executor.h"

namespace edgeinfer {
namespace {

struct RestOnExit {
  ThreadPool& threads;
  ~RestOnExit() { threads.Rest(); }
};

void ForgetGenerators(const Program& program, RunResources& resources) {
  for (const Step& step : program.steps) {
    resources.generators.erase(&step);
    for (const Program& body : step.bodies) ForgetGenerators(body, resources);
  }
}

}  // namespace

Session::Session(ModelSource source, const SessionOptions& options)
    : Session(std::make_shared<LoadedModel>(std::move(source), options.transform, options.kernels), options.threads) {}

Session::Session(std::shared_ptr<const LoadedModel> model, int threads)
    : model_(std::move(model)), taken_(inputs().size()) {
  Require(threads >= 0 && threads <= kMostThreads, "the thread count must lie between 0 and {}", kMostThreads);
  resources_ = std::make_unique<RunResources>(threads > 0 ? threads : std::min(UsableCores(), kMostThreads));
  usual_.given = model_->required_inputs();
  usual_.program = model_->ProgramFor(usual_.given);
  usual_.executor = InContext([&] { return source().name(); }, [&] { return MakeExecutor(usual_); });
}

Session::~Session() = default;

int Session::threads() const { return resources_->threads.size(); }

void Session::CarryState(std::span<const StateLink> links) {
  std::vector<bool> is_state(inputs().size());
  for (const StateLink& link : links) {
    EI_ASSERT(link.output < outputs().size() && link.input < inputs().size() && !is_state[link.input]);
    is_state[link.input] = true;
  }
  state_ = SessionState(links);
  DiscardWorkingState();
}

Tensor Session::ReplaceState(size_t k, DType dtype, const Shape& shape) {
  DiscardWorkingState();  // It refers to the old memory.
  return state_.Replace(k, dtype, shape);
}

void Session::TakeInputs(std::span<const Tensor> inputs) {
  const std::vector<InputInfo>& infos = model_->inputs();
  Require(inputs.size() == infos.size(), "it has {} inputs, but {} were given", infos.size(), inputs.size());
  std::ranges::copy(inputs, taken_.begin());
  for (size_t k = 0; k < state_.size(); ++k) {
    const size_t i = state_.link(k).input;
    if (!inputs[i].defined()) taken_[i] = state_.value(k);
    Require(taken_[i].defined(), "the state '{}' has no value to start from; give that input", infos[i].name);
  }
  const auto is_own = [&](const Tensor& tensor) {
    return state_.Owns(tensor) || (last_used_->executor && last_used_->executor->Owns(tensor));
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    CheckInput(infos[i], taken_[i]);
    if (!taken_[i].defined() && !infos[i].has_default) taken_[i] = Tensor::Nothing();
    if (taken_[i].dtype() == DType::kOptional) continue;
    if (inputs[i].has_data() && is_own(inputs[i])) taken_[i] = resources_->buffers.CopyOf(inputs[i]);
    if (infos[i].shape && infos[i].shape->empty() && taken_[i].rank() > 0) taken_[i] = taken_[i].Reshaped({});
  }
  for (size_t k = 0; k < state_.size(); ++k) {
    const size_t i = state_.link(k).input;
    if (!inputs[i].has_data()) continue;
    state_.Set(k, taken_[i]);
    taken_[i] = state_.value(k);
  }
}

Session::Variant& Session::ChooseVariant() {
  const auto is_given = [](const Tensor& input) { return input.defined(); };
  for (Variant* variant : {&usual_, &overriding_}) {
    if (variant->program && std::ranges::equal(taken_, variant->given, {}, is_given)) return *variant;
  }
  overriding_.executor.reset();
  if (overriding_.program) ForgetGenerators(*overriding_.program, *resources_);
  overriding_ = {};
  for (const Tensor& input : taken_) overriding_.given.push_back(input.defined());
  overriding_.program = model_->ProgramFor(overriding_.given);
  return overriding_;
}

std::unique_ptr<Executor> Session::MakeExecutor(const Variant& variant) const {
  std::vector<size_t> given_before = {0};
  for (const bool given : variant.given) given_before.push_back(given_before.back() + (given ? 1 : 0));
  std::vector<Carried> carried;
  for (size_t k = 0; k < state_.size(); ++k)
    carried.push_back({state_.link(k).output, given_before[state_.link(k).input]});
  return std::make_unique<Executor>(*variant.program, *resources_, std::move(carried));
}

Executor& Session::Bind(std::span<const Tensor> inputs) {
  TakeInputs(inputs);
  Variant& variant = ChooseVariant();
  if (!variant.executor) variant.executor = MakeExecutor(variant);
  variant.executor->SetOutputUses(output_uses_);
  last_used_ = &variant;
  arguments_.clear();
  for (const Tensor& input : taken_) {
    if (input.defined()) arguments_.push_back(&input);
  }
  return *variant.executor;
}

void Session::SetOutputUse(size_t output, OutputUse use) {
  for (size_t k = 0; k < state_.size(); ++k) EI_ASSERT(use != OutputUse::kSkipped || state_.link(k).output != output);
  output_uses_.resize(outputs().size());
  output_uses_.at(output) = use;
}

bool Session::CanLend(const Tensor& result) const { return resources_->buffers.CanLend(result); }

void Session::PlaceDetached(Executor& executor) {
  const Plan& plan = executor.Prepare(arguments_);
  for (size_t k = 0; k < plan.detached.size(); ++k) {
    if (const Slot slot = plan.detached[k]; slot != kNoSlot) executor.Place(slot, output_memory_(k, plan.values[slot]));
  }
}

// A run that stops halfway may leave a kernel half prepared, or hold all the memory that there is. The weights are
// never written, so starting again from them is both safe and cheap.
void Session::DiscardWorkingState() {
  usual_.executor.reset();
  overriding_.executor.reset();
  std::ranges::fill(taken_, Tensor());
  state_.Recover();
  if (resources_->trace) resources_->trace->clear();
  resources_->buffers = {};
  resources_->scratch = {};
}

std::span<const Tensor* const> Session::Run(std::span<const Tensor> inputs, Cancellation* cancellation) {
  const RestOnExit rest{resources_->threads};
  resources_->cancellation = cancellation;
  if (resources_->trace) resources_->trace->clear();
  try {
    return InContext([&] { return source().name(); },
                     [&] {
                       Executor& executor = Bind(inputs);
                       PlaceDetached(executor);
                       return state_.Advance(executor, arguments_);
                     });
  } catch (const Cancellation::Stop& stop) {
    DiscardWorkingState();
    throw Interrupted(source().name(), stop);
  } catch (...) {
    DiscardWorkingState();
    throw;
  }
}

int64_t Session::PlannedBytes(std::span<const Tensor> inputs) {
  return InContext([&] { return source().name(); },
                   [&] {
                     const Program& program = Bind(inputs).program();
                     return MakePlan(program, arguments_).arena_bytes;
                   });
}

void Session::StartProfiling() { resources_->profiling = true; }

void Session::SetTracing(bool on) {
  resources_->profiling = on;
  resources_->trace.reset();
  if (on) resources_->trace.emplace();
}

std::span<const TraceEvent> Session::Trace() const {
  return resources_->trace ? *resources_->trace : std::span<const TraceEvent>();
}

std::vector<ProfileEntry> Session::Profile() const {
  std::vector<ProfileEntry> entries;
  if (last_used_->executor) last_used_->executor->AppendProfile(entries);
  return entries;
}

}  // namespace edgeinfer
