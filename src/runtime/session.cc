#include "runtime/session.h"

#include "kernels/platform/cpu.h"
#include "runtime/executor.h"

namespace edgeinfer {
namespace {

struct RestOnExit {
  ThreadPool& threads;
  ~RestOnExit() { threads.Rest(); }
};

}  // namespace

Session::Session(ModelSource source, const SessionOptions& options)
    : Session(std::make_shared<LoadedModel>(std::move(source), options.transform, options.kernels), options.threads) {}

Session::Session(std::shared_ptr<const LoadedModel> model, int threads)
    : model_(std::move(model)), fed_back_(inputs().size()) {
  Require(threads >= 0 && threads <= kMostThreads, "the thread count must lie between 0 and {}", kMostThreads);
  resources_ = std::make_unique<RunResources>(threads > 0 ? threads : std::min(UsableCores(), kMostThreads));
  usual_.given = model_->required_inputs();
  usual_.program = model_->ProgramFor(usual_.given);
  usual_.executor = InContext([&] { return source().name(); },
                              [&] { return std::make_unique<Executor>(*usual_.program, *resources_); });
}

Session::~Session() = default;

int Session::threads() const { return resources_->threads.size(); }

Session::Variant& Session::ChooseVariant(std::span<const Tensor> inputs) {
  for (Variant* variant : {&usual_, &overriding_}) {
    if (variant->program && std::equal(inputs.begin(), inputs.end(), variant->given.begin(),
                                       [](const Tensor& input, bool given) { return input.defined() == given; })) {
      return *variant;
    }
  }
  overriding_.executor.reset();
  overriding_.program.reset();
  overriding_.given.clear();
  for (const Tensor& input : inputs) overriding_.given.push_back(input.defined());
  overriding_.program = model_->ProgramFor(overriding_.given);
  return overriding_;
}

Executor& Session::Bind(std::span<const Tensor> inputs) {
  const std::vector<InputInfo>& infos = model_->inputs();
  Require(inputs.size() == infos.size(), "it has {} inputs, but {} were given", infos.size(), inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) CheckInput(infos[i], inputs[i]);
  Variant& variant = ChooseVariant(inputs);
  if (!variant.executor) variant.executor = std::make_unique<Executor>(*variant.program, *resources_);
  last_used_ = &variant;
  arguments_.clear();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].defined()) continue;
    const bool is_result = variant.executor->Owns(inputs[i]);
    fed_back_[i] = is_result ? resources_->buffers.CopyOf(inputs[i]) : Tensor();
    arguments_.push_back(is_result ? &fed_back_[i] : &inputs[i]);
  }
  return *variant.executor;
}

// A run that stops halfway may leave a kernel half prepared, or hold all the memory that there is. The weights are
// never written, so starting again from them is both safe and cheap.
void Session::DiscardWorkingState() {
  usual_.executor.reset();
  overriding_.executor.reset();
  std::fill(fed_back_.begin(), fed_back_.end(), Tensor());
  resources_->buffers = {};
  resources_->scratch = {};
}

std::span<const Tensor* const> Session::Run(std::span<const Tensor> inputs, Cancellation* cancellation) {
  const RestOnExit rest{resources_->threads};
  resources_->cancellation = cancellation;
  try {
    return InContext([&] { return source().name(); }, [&] { return Bind(inputs).Run(arguments_); });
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

std::vector<ProfileEntry> Session::Profile() const {
  std::vector<ProfileEntry> entries;
  if (last_used_->executor) last_used_->executor->AppendProfile(entries);
  return entries;
}

}  // namespace edgeinfer
