#include "runtime/loaded_model.h"

#include <unordered_set>

#include "base/memory.h"
#include "graph/clone.h"
#include "lowering/lower.h"
#include "lowering/rewrites/compact_weights.h"
#include "onnx/model_properties.h"
#include "runtime/load.h"
#include "transforms/free_dimensions.h"
#include "transforms/transformer.h"

namespace edgeinfer {
namespace {

// Keeping a graph keeps its weights beside the packed ones. A larger model would then need twice the memory, for an
// override that most users never make, so it is read again from its source instead.
constexpr int64_t kLargestKeptGraph = 8 << 20;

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

bool HoldsProbabilities(const Value& value) {
  constexpr std::string_view kKeepValues[] = {"Identity",  "Reshape", "Flatten",        "Squeeze",         "Unsqueeze",
                                              "Transpose", "Cast",    "QuantizeLinear", "DequantizeLinear"};
  const Node* node = value.producer();
  const auto keeps_values = [&](std::string_view type) { return node->Is(type) && node->input(0) != nullptr; };
  while (node != nullptr && std::ranges::any_of(kKeepValues, keeps_values)) node = node->input(0)->producer();
  return node != nullptr && (node->Is("Softmax") || node->Is("Sigmoid"));
}

OutputInfo DescribeOutput(const ValueInfo& declared, const Value& output) {
  OutputInfo info{declared};
  info.holds_probabilities = HoldsProbabilities(output);
  const TensorType& type = output.type;
  if (info.dtype == DType::kUndefined && type.dtype == DType::kOptional) info.is_optional = true;
  info.inferred_dtype = type.dtype == DType::kOptional ? type.item_dtype : type.dtype;
  if (type.dtype == DType::kSequence && type.item_dtype != DType::kUndefined) info.item_dtype = type.item_dtype;
  const Node* producer = output.producer();
  if (producer == nullptr || QualifiedType(*producer) != "ai.onnx.ml.ZipMap") return info;
  NodeView node(*producer);
  info.keys = node.Strings("classlabels_strings");
  info.keys_are_integers = info.keys.empty();
  for (const int64_t key : node.Ints("classlabels_int64s")) info.keys.push_back(std::to_string(key));
  return info;
}

void CheckItems(const InputInfo& info, const std::vector<Tensor>& items) {
  if (info.is_map()) {
    return Require(items.size() == 2 && items[0].dtype() == info.key_dtype && items[1].dtype() == info.item_dtype &&
                       items[0].rank() == 1 && items[0].shape() == items[1].shape(),
                   "input '{}' is a {}; give its keys and its values, as two lists of one length", info.name, info);
  }
  for (const Tensor& item : items)
    Require(item.dtype() == info.item_dtype, "input '{}' is a {}, but holds {}; convert it", info.name, info, item);
}

}  // namespace

void CheckInput(const InputInfo& info, const Tensor& tensor) {
  if (!tensor.defined())
    return Require(info.has_default || info.is_optional, "input '{}' ({}) is missing", info.name, info);
  if (tensor.dtype() == DType::kOptional && info.is_optional) return;
  if (info.dtype == DType::kSequence) {
    Require(tensor.dtype() == info.dtype, "input '{}' must be a {}, but is {}", info.name, info, tensor);
    return tensor.has_data() ? CheckItems(info, tensor.items()) : void();
  }
  Require(info.dtype == DType::kUndefined || info.dtype == tensor.dtype(),
          "input '{}' must be {}, but is {}; convert it", info.name, info.dtype, tensor.dtype());
  if (info.shape && info.shape->empty() && tensor.count() == 1) return;
  if (info.shape && !HasShape(*info.shape, tensor.shape())) {
    Fail("input '{}' must be {}, but has shape {}; {}", info.name, info, tensor.shape(),
         ShapeAdvice(*info.shape, tensor.shape()));
  }
}

LoadedModel::LoadedModel(ModelSource source, const TransformConfig& config, const KernelOptions& kernels)
    : source_(std::move(source)), config_(config), kernels_(kernels) {
  InContext([&] { return source_.name(); }, [&] { Adopt(Read(), /*can_read_again=*/true); });
}

LoadedModel::LoadedModel(Model model, const TransformConfig& config, const KernelOptions& kernels, ModelSource origin)
    : source_(std::move(origin)), config_(config), kernels_(kernels) {
  InContext([&] { return source_.name(); },
            [&] {
              Diagnosis diagnosis{.allows_internal_operators = true};
              ExpandAndValidate(model, diagnosis);
              Adopt(Runnable(std::move(model), diagnosis), /*can_read_again=*/false);
            });
}

Model LoadedModel::Runnable(Model model, const Diagnosis& diagnosis) const {
  diagnosis.RequireRunnable();
  OverrideFreeDimensions(*model.graph, config_);
  return model;
}

Model LoadedModel::Read() const {
  Diagnosis diagnosis;
  Model model = LoadForRun(source_, diagnosis, ReadWeights::kDeferLarge);
  return Runnable(std::move(model), diagnosis);
}

void LoadedModel::Adopt(Model model, bool can_read_again) {
  Describe(model);
  const bool has_defaults = std::ranges::any_of(inputs_, &InputInfo::has_default);
  if (has_defaults &&
      (!can_read_again || StoredSize(*model.graph) + DeferredBytes(*model.graph) <= kLargestKeptGraph)) {
    ReadDeferredTensors(*model.graph);
    original_ = std::make_shared<const Model>(CloneModel(model));
  }
  if (!has_defaults || original_) source_ = source_.Closed();
  usual_ = Build(std::move(model), required_);
}

void LoadedModel::Describe(const Model& model) {
  const Graph& graph = *model.graph;
  for (const Value* input : graph.inputs()) {
    inputs_.push_back({*input->declared, input->initializer() != nullptr});
    required_.push_back(!inputs_.back().has_default);
  }
  for (size_t k = 0; k < graph.outputs().size(); ++k)
    outputs_.push_back(DescribeOutput(graph.output_infos[k], *graph.outputs()[k]));
  metadata_ = model.metadata;
  properties_ = ModelProperties(model);
}

std::shared_ptr<const Program> LoadedModel::Build(Model model, const std::vector<bool>& given) const {
  Graph& graph = *model.graph;
  std::unordered_set<const Value*> defaulted;
  for (size_t i = 0; i < given.size(); ++i) {
    if (!given[i]) defaulted.insert(graph.inputs()[i]);
  }
  graph.FreezeInputs([&](const Value& input) { return defaulted.contains(&input); });
  const KernelSet kernels = config_.fields().level == EI_LEVEL_NONE ? KernelSet::kReference : KernelSet::kFast;
  kernels == KernelSet::kFast ? KeepWeightsCompact(model, kernels_) : ReadDeferredTensors(graph);
  TransformForRun(model, config_);
  auto program = std::make_shared<const Program>(Lower(std::move(model), kernels, kernels_));
  ReleaseFreedMemory();
  return program;
}

std::shared_ptr<const Program> LoadedModel::ProgramFor(const std::vector<bool>& given) const {
  if (given == required_) return usual_;
  // Returns the program that some session holds, or else `built`, which may be null.
  const auto share = [&](std::shared_ptr<const Program> built) {
    const std::lock_guard lock(overriding_mutex_);
    std::erase_if(overriding_, [](const auto& entry) { return entry.second.expired(); });
    std::weak_ptr<const Program>& known = overriding_[given];
    if (std::shared_ptr<const Program> held = known.lock()) return held;
    known = built;
    return built;
  };
  if (std::shared_ptr<const Program> held = share(nullptr)) return held;
  // Without the lock, which a fork in the meantime would leave locked in the child.
  return share(Build(original_ ? CloneModel(*original_) : Read(), given));
}

}  // namespace edgeinfer
