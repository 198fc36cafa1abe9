#include "runtime/session.h"

#include <unordered_set>

#include "kernels/cpu.h"
#include "lowering/lower.h"
#include "runtime/executor.h"
#include "runtime/load.h"
#include "transforms/free_dimensions.h"
#include "transforms/transformer.h"

namespace edgeinfer {
namespace {

bool HasShape(const std::vector<DeclaredDim>& declared, const Shape& shape) {
  return std::equal(declared.begin(), declared.end(), shape.begin(), shape.end(),
                    [](const DeclaredDim& dim, int64_t size) { return dim.size.value_or(size) == size; });
}

const char* ShapeAdvice(const std::vector<DeclaredDim>& declared, const Shape& shape) {
  Shape batched = {1};
  for (size_t axis = 0; axis < shape.size() && batched.size() < kMaxRank; ++axis) batched.push_back(shape[axis]);
  if (HasShape(declared, batched)) return "add a batch axis in front";
  if (shape.size() == 4 && HasShape(declared, {shape[0], shape[3], shape[1], shape[2]}))
    return "it looks NHWC, so transpose it to NCHW";
  return "resize or reshape it";
}

std::vector<std::string> MapKeys(const Value& output) {
  const Node* producer = output.producer();
  if (producer == nullptr || QualifiedType(*producer) != "ai.onnx.ml.ZipMap") return {};
  NodeView node(*producer);
  std::vector<std::string> keys = node.Strings("classlabels_strings");
  for (const int64_t key : node.Ints("classlabels_int64s")) keys.push_back(std::to_string(key));
  return keys;
}

struct RestOnExit {
  ThreadPool& threads;
  ~RestOnExit() { threads.Rest(); }
};

}  // namespace

void CheckInput(const InputInfo& info, const Tensor& tensor) {
  if (!tensor.defined()) return Require(info.has_default, "input '{}' ({}) is missing", info.name, info);
  Require(info.dtype == DType::kUndefined || info.dtype == tensor.dtype(),
          "input '{}' must be {}, but is {}; convert it", info.name, info.dtype, tensor.dtype());
  if (info.shape && !HasShape(*info.shape, tensor.shape())) {
    Fail("input '{}' must be {}, but has shape {}; {}", info.name, info, tensor.shape(),
         ShapeAdvice(*info.shape, tensor.shape()));
  }
}

Session::Session(ModelSource source, const SessionOptions& options)
    : source_(std::move(source)), config_(options.transform), kernel_options_(options.kernels) {
  Require(options.threads >= 0 && options.threads <= kMostThreads, "the thread count must lie between 0 and {}",
          kMostThreads);
  resources_ =
      std::make_unique<RunResources>(options.threads > 0 ? options.threads : std::min(UsableCores(), kMostThreads));
  usual_ = InContext([&] { return source_.name(); }, [&] { return Build({}); });
  last_used_ = usual_.executor.get();
  fed_back_.resize(inputs_.size());
}

Session::~Session() = default;

int Session::threads() const { return resources_->threads.size(); }

// Packing frees the original weights, so another variant starts from the file again.
Session::Variant Session::Build(std::vector<bool> given) {
  Diagnosis diagnosis;
  Model model = LoadForRun(source_, diagnosis);
  diagnosis.RequireRunnable();
  Graph& graph = *model.graph;
  OverrideFreeDimensions(graph, config_);
  if (!usual_.executor) {
    for (const Value* input : graph.inputs()) {
      inputs_.push_back({*input->declared, input->initializer() != nullptr});
      given.push_back(!inputs_.back().has_default);
    }
    for (size_t k = 0; k < graph.outputs().size(); ++k)
      outputs_.push_back({graph.output_infos[k], MapKeys(*graph.outputs()[k])});
  }
  Require(given.size() == graph.inputs().size(), "the file has changed since it was loaded");
  std::unordered_set<const Value*> defaulted;
  for (size_t i = 0; i < given.size(); ++i) {
    if (!given[i]) defaulted.insert(graph.inputs()[i]);
  }
  graph.FreezeInputs([&](const Value& input) { return defaulted.contains(&input); });
  TransformForRun(model, config_);
  const KernelSet kernels = config_.fields().level == EI_LEVEL_NONE ? KernelSet::kReference : KernelSet::kFast;
  Variant variant{std::move(given), std::make_unique<Program>(Lower(std::move(model), kernels, kernel_options_))};
  variant.executor = std::make_unique<Executor>(*variant.program, *resources_);
  ReleaseFreedMemory();
  return variant;
}

Executor& Session::Bind(std::span<const Tensor> inputs) {
  Require(inputs.size() == inputs_.size(), "it has {} inputs, but {} were given", inputs_.size(), inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) CheckInput(inputs_[i], inputs[i]);
  const auto suits = [&](const Variant& variant) {
    return variant.executor && std::equal(inputs.begin(), inputs.end(), variant.given.begin(),
                                          [](const Tensor& input, bool given) { return input.defined() == given; });
  };
  if (!suits(usual_) && !suits(overriding_)) {
    std::vector<bool> given;
    for (const Tensor& input : inputs) given.push_back(input.defined());
    last_used_ = usual_.executor.get();
    overriding_.executor.reset();
    overriding_.program.reset();
    overriding_ = Build(std::move(given));
  }
  last_used_ = (suits(usual_) ? usual_ : overriding_).executor.get();
  arguments_.clear();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].defined()) continue;
    const bool is_result = last_used_->Owns(inputs[i]);
    fed_back_[i] = is_result ? resources_->buffers.CopyOf(inputs[i]) : Tensor();
    arguments_.push_back(is_result ? &fed_back_[i] : &inputs[i]);
  }
  return *last_used_;
}

std::span<const Tensor* const> Session::Run(std::span<const Tensor> inputs, Cancellation* cancellation) {
  const RestOnExit rest{resources_->threads};
  resources_->cancellation = cancellation;
  try {
    return InContext([&] { return source_.name(); }, [&] { return Bind(inputs).Run(arguments_); });
  } catch (const Cancellation::Stop& stop) {
    throw Interrupted(source_.name(), stop);
  }
}

int64_t Session::PlannedBytes(std::span<const Tensor> inputs) {
  return InContext([&] { return source_.name(); },
                   [&] { return MakePlan(Bind(inputs).program(), arguments_).arena_bytes; });
}

void Session::StartProfiling() { resources_->profiling = true; }

std::vector<ProfileEntry> Session::Profile() const {
  std::vector<ProfileEntry> entries;
  last_used_->AppendProfile(entries);
  return entries;
}

}  // namespace edgeinfer
