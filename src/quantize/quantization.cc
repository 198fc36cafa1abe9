//   1. Run the original on the data, and keep what it gives. Hold a part of the samples back.
//   2. Optimize the float model, and raise its opset.
//   3. Calibrate, equalize neighbouring layers, and calibrate again. Round every layer's weights.
//   4. Measure each layer's sensitivity, and find the mix that meets the goal on the samples that were held back.
//   5. Check the result, and save it.
// Without data, step 4 is a rule of thumb, and one seeded input shows that the result runs.
#include "quantize/quantization.h"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <numeric>

#include "graph/clone.h"
#include "graph/walk.h"
#include "onnx/naming.h"
#include "onnx/writer.h"
#include "ops/inference.h"
#include "optimize/check.h"
#include "optimize/optimization.h"
#include "pipeline/answers/answers.h"
#include "pipeline/recipe/model_recipe.h"
#include "runtime/seeded_inputs.h"
#include "transforms/quantize/equalize.h"
#include "transforms/quantize/raise_opset.h"
#include "transforms/transformer.h"

namespace edgeinfer {
namespace {

constexpr size_t kFewestSamples = 8;
constexpr size_t kHeldBackOneIn = 3;
// Sensitivities only order the layers, so a few samples do: this many, or as many small ones as have these bytes.
constexpr size_t kFewestProbes = 6;
constexpr int64_t kProbeBytes = 100'000;
constexpr size_t kMostProbes = 64;
// Without data, the smallest layers stay in float as long as they hold no more than this share of the weights. They are
// the sensitive ones in most networks.
constexpr double kShareLeftInFloat = 0.03;

double FastestRun(Session& session, const RunBounds& bounds, std::span<const Tensor> inputs) {
  constexpr int kMostRuns = 20;
  constexpr double kEnoughMilliseconds = 1000;
  double fastest = HUGE_VAL;
  double total = 0;
  for (int run = 0; run < kMostRuns && (run < 2 || total < kEnoughMilliseconds); ++run) {
    const auto start = std::chrono::steady_clock::now();
    bounds.Run(session, inputs);
    const double milliseconds =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    fastest = std::min(fastest, milliseconds);
    total += milliseconds;
  }
  return fastest;
}

// For a session that also has the inputs with defaults.
std::vector<Tensor> WithDefaults(const Session& session, std::span<const Tensor> required) {
  std::vector<Tensor> inputs;
  size_t next = 0;
  for (const InputInfo& input : session.inputs()) inputs.push_back(input.has_default ? Tensor() : required[next++]);
  return inputs;
}

bool IsLanguageModel(const Graph& graph) {
  const auto has_input = [&](std::string_view start) {
    return std::ranges::any_of(graph.inputs(), [&](const Value* input) { return input->name.starts_with(start); });
  };
  return has_input("input_ids") &&
         (has_input("past") || (!graph.output_infos.empty() && graph.output_infos[0].name == "logits" &&
                                graph.output_infos[0].shape && graph.output_infos[0].shape->size() == 3));
}

class Quantizer {
 public:
  Quantizer(const ModelSource& source, const ei_quantize_config& config, const TransformConfig& dimensions,
            const PipelineOptions& options, const Progress& progress)
      : source_(source), config_(config), dimensions_(dimensions), options_(options), progress_(progress) {
    if (config.goal > 0) report_.goal = config.goal;
  }

  QuantizationReport SaveTo(const std::string& path) && {
    const std::filesystem::path folder = std::filesystem::path(FollowLinks(path)).parent_path();
    options_.inputs.empty() ? RunOriginalOnSeededInput() : RunOriginalOnData(folder.empty() ? "." : folder);
    Model model = InContext([&] { return source_.name(); }, [&] { return Prepared(); });
    RequireNotExternalData(model, path);
    model = samples_ ? QuantizedWithData(std::move(model)) : QuantizedWithoutData(model);
    InContext([&] { return source_.name() + ": nothing was saved, because the result fails its check"; },
              [&] { Check(model); });
    report_.bytes_after = SaveModel(model, path);
    return std::move(report_);
  }

 private:
  int threads() const { return static_cast<int>(config_.threads); }

  void RunOriginalOnData(const std::string& folder) {
    Session original(source_, {dimensions_, threads()});
    samples_.emplace(original, options_, folder, progress_);
    Require(samples_->size() >= kFewestSamples,
            "{}: there are {} sample(s), but calibrating and checking need at least {}, and 50 or more are better; "
            "give more DATA, or none to quantize only the weights",
            source_.name(), samples_->size(), kFewestSamples);
    example_ = samples_->Load(0);
    const ModelRecipe recipe(original, options_);
    judge_.emplace(original, SizeOfPictureAmong(example_->inputs).width > 0 ? recipe.for_pictures : recipe.for_arrays,
                   *example_);
    report_.kind = judge_->kind();
    original.CarryState({});
    report_.milliseconds_before = FastestRun(original, options_, WithDefaults(original, example_->inputs));

    std::vector<size_t> order(samples_->size());
    std::iota(order.begin(), order.end(), 0);
    const auto first_dull = std::stable_partition(
        order.begin(), order.end(), [&](size_t index) { return judge_->IsTelling(samples_->Load(index)); });
    Require(
        first_dull != order.begin(),
        "{}: it finds no box in any sample, so nothing could be compared; give pictures of the things that it detects",
        source_.name());
    for (size_t k = 0; k < order.size(); ++k) (k % kHeldBackOneIn == 0 ? held_back_ : calibration_).push_back(order[k]);
    report_.calibration_samples = calibration_.size();
    report_.held_back_samples = held_back_.size();

    int64_t bytes = 1;
    for (const Tensor& input : example_->inputs) bytes += input.byte_count();
    const size_t probes =
        std::min(std::clamp(static_cast<size_t>(kProbeBytes / bytes), kFewestProbes, kMostProbes), calibration_.size());
    // A lone telling sample is held back, and must also serve to try the layers.
    const auto telling = static_cast<size_t>(first_dull - order.begin());
    const size_t spread = std::max(telling * (kHeldBackOneIn - 1) / kHeldBackOneIn, probes);
    for (size_t k = 0; k < probes; ++k) probes_.push_back(calibration_[k * spread / probes]);
    if (telling == 1) probes_[0] = order[0];
  }

  void RunOriginalOnSeededInput() {
    try {
      Session original(source_, {dimensions_, threads()});
      Sample sample;
      const std::vector<Tensor> inputs =
          FindSeededInputs(*original.model(), {.batch = 1, .other = 1}, [&](const std::vector<Tensor>& tried) {
            sample.outputs = RunSample(original, options_, tried);
            return true;
          });
      for (size_t i = 0; i < inputs.size(); ++i) {
        if (!original.inputs()[i].has_default) sample.inputs.push_back(inputs[i]);
      }
      report_.milliseconds_before = FastestRun(original, options_, inputs);
      judge_.emplace(original, Recipe(), sample);
      example_ = std::move(sample);
    } catch (const Interrupted&) {
      throw;
    } catch (const Error& error) {
      options_.Note("the result is not tried, because the original does not run on seeded inputs: {}", error.what());
    }
  }

  Model Prepared() {
    Model model = std::move(Optimization(source_).model());
    report_.bytes_before = BytesOnDisk(model, source_.size());
    StoreRecipe(model.metadata, options_, source_.path());
    const bool takes_blocks = config_.weights == EI_QUANTIZE_WEIGHTS_INT4 ||
                              (config_.weights == EI_QUANTIZE_AUTO && !samples_ && IsLanguageModel(*model.graph));
    format_ = config_.weights == EI_QUANTIZE_WEIGHTS_FLOAT16 ? WeightFormat::kFloat16
              : takes_blocks                                 ? WeightFormat::kInt4
                                                             : WeightFormat::kInt8;
    ei_transform_config passes = dimensions_.fields();
    passes.flags |= EI_FLAG_FREEZE_INITIALIZERS;
    TransformForSaving(model, TransformConfig(passes));
    const int64_t own_opset = model.opsets[""];
    if (format_ != WeightFormat::kFloat16) RaiseOpset(model, takes_blocks ? kBlockOpset : kPerChannelOpset);
    if (model.opsets[""] != own_opset) TransformForSaving(model, TransformConfig());
    constexpr int64_t kFirstIrWithPlainInitializers = 4;
    model.ir_version = std::max(model.ir_version, kFirstIrWithPlainInitializers);
    TieCopiedTables(model);
    return model;
  }

  std::vector<Layer> LayersOf(Model& model) const {
    AssignFileNames(*model.graph);
    // That may add Identity nodes, which have no opset yet.
    ForEachNode(*model.graph, [&](Node& node) { node.opset = node.domain.empty() ? model.opsets.at("") : node.opset; });
    SeedInputTypes(*model.graph);
    InferGraph(*model.graph);
    std::vector<Layer> layers = FindLayers(*model.graph);
    Require(!layers.empty(),
            "{}: it has no float32 weights of convolutions, dense layers or embeddings; is it quantized already, or "
            "float16? Then give its float32 original",
            source_.name());
    return layers;
  }

  // Four bits are too few for a table, and blocks are only for matrices.
  WeightFormat FormatOf(const Layer& layer) const {
    return format_ == WeightFormat::kInt4 && (layer.is_table || layer.tensor().rank() != 2) ? WeightFormat::kInt8
                                                                                            : format_;
  }

  std::vector<QuantizedWeights> RoundWeights(std::span<const Layer> layers, std::vector<LayerMode>& modes,
                                             const TensorRanges& ranges) const {
    std::vector<QuantizedWeights> weights(layers.size());
    for (size_t k = 0; k < layers.size(); ++k) {
      progress_("rounding weights", k, layers.size());
      if (options_.cancelled()) throw StreamStopped();
      if (format_ == WeightFormat::kFloat16 && !FitsFloat16(layers[k])) modes[k] = LayerMode::kFloat;
      if (modes[k] != LayerMode::kFloat)
        weights[k] = QuantizeWeights(layers[k], FormatOf(layers[k]), RangeOfInput(layers[k], ranges));
    }
    return weights;
  }

  // Null unless it is known, finite, and by this layer's channels.
  static const TensorRange* RangeOfInput(const Layer& layer, const TensorRanges& ranges) {
    const auto found = layer.node != nullptr ? ranges.find(layer.node->input(0)->name) : ranges.end();
    return found != ranges.end() && found->second.is_finite && std::ssize(found->second.channels) == layer.inputs()
               ? &found->second
               : nullptr;
  }

  void ReportLayers(std::span<const Layer> layers, std::span<const LayerMode> modes,
                    std::span<const Sensitivity> sensitivities) {
    constexpr const char* kFormats[] = {"int8 weights", "int4 weights", "float16 weights"};
    for (size_t k = 0; k < layers.size(); ++k) {
      const char* format = modes[k] == LayerMode::kFloat     ? "float"
                           : modes[k] == LayerMode::kInteger ? "integer"
                                                             : kFormats[static_cast<size_t>(FormatOf(layers[k]))];
      report_.layers.push_back({layers[k].name, format, layers[k].tensor().count(),
                                sensitivities.empty() ? std::nullopt : std::optional(sensitivities[k])});
    }
  }

  Model QuantizedWithData(Model model) {
    const Trials trials{*samples_, options_, threads(), progress_};
    std::vector<Layer> layers = LayersOf(model);
    TensorRanges ranges = MeasureRanges(model, layers, trials, calibration_);
    ChooseScalings(model, layers, trials, calibration_, ranges);
    if (config_.weights == EI_QUANTIZE_AUTO && EqualizeLayers(layers, ranges)) {
      layers = LayersOf(model);
      for (auto& [name, range] : MeasureRanges(model, layers, trials, calibration_))
        ranges.at(name).channels = std::move(range.channels);
    }
    std::vector<LayerMode> most;
    for (const Layer& layer : layers) {
      const bool has_ranges =
          RangeOfInput(layer, ranges) != nullptr && ranges.at(AfterClamp(*layer.node->output()).name).is_finite;
      most.push_back(has_ranges && config_.weights == EI_QUANTIZE_AUTO ? LayerMode::kInteger : LayerMode::kWeightsOnly);
    }
    const std::vector<QuantizedWeights> weights = RoundWeights(layers, most, ranges);
    const MixSearch search{model, layers, weights, ranges, trials, *judge_};
    const std::vector<Sensitivity> sensitivities = search.MeasureSensitivities(most, probes_);
    const Mix mix = search.Find(most, sensitivities, held_back_, report_.goal);
    if (!mix.meets_goal) {
      throw Mismatch(fmt::format(
          "{}: nothing was saved, because no mix keeps {} of the answers with a noise of at most {:.2g}. The closest "
          "has {} of {} layers in float; there {}. Lower --goal, or try --weights float16",
          source_.name(), report_.goal, judge_->MostNoise(report_.goal),
          std::ranges::count(mix.modes, LayerMode::kFloat), layers.size(), Describe(mix.accuracy, report_.kind)));
    }
    report_.accuracy = mix.accuracy;
    ReportLayers(layers, mix.modes, sensitivities);
    return WithQuantization(model, layers, weights, mix.modes, ranges);
  }

  Model QuantizedWithoutData(Model& model) {
    const std::vector<Layer> layers = LayersOf(model);
    std::vector<LayerMode> modes(layers.size(), LayerMode::kWeightsOnly);
    std::vector<size_t> order(layers.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](size_t k) { return layers[k].tensor().count(); });
    double allowance = 0;
    for (const Layer& layer : layers)
      allowance += format_ == WeightFormat::kInt8 ? kShareLeftInFloat * static_cast<double>(layer.tensor().count()) : 0;
    for (const size_t k : order) {
      // Equal layers are treated alike.
      const auto is_alike = [&](const Layer& other) { return other.tensor().count() == layers[k].tensor().count(); };
      if (modes[k] == LayerMode::kFloat ||
          (allowance -= static_cast<double>(layers[k].tensor().count() * std::ranges::count_if(layers, is_alike))) < 0)
        continue;
      for (size_t other = 0; other < layers.size(); ++other)
        modes[other] = is_alike(layers[other]) ? LayerMode::kFloat : modes[other];
    }
    const std::vector<QuantizedWeights> weights = RoundWeights(layers, modes, {});
    Require(std::ranges::count(modes, LayerMode::kWeightsOnly) > 0,
            "{}: its weights are too large for float16; use --weights int8", source_.name());
    ReportLayers(layers, modes, {});
    return WithQuantization(model, layers, weights, modes, {});
  }

  void Check(const Model& model) {
    RequireNoProblems(CloneModel(model));
    if (!example_) return;
    Session session(std::make_shared<LoadedModel>(CloneModel(model), TransformConfig(), KernelOptions()), threads());
    report_.milliseconds_after = FastestRun(session, options_, example_->inputs);
    if (!samples_)
      judge_->Compare(*example_, RunSample(session, options_, example_->inputs), report_.accuracy.emplace());
  }

  const ModelSource& source_;
  const ei_quantize_config& config_;
  const TransformConfig& dimensions_;
  const PipelineOptions& options_;
  const Progress& progress_;

  std::optional<Samples> samples_;
  std::optional<Sample> example_;
  std::optional<Judge> judge_;
  std::vector<size_t> calibration_;
  std::vector<size_t> probes_;
  std::vector<size_t> held_back_;
  WeightFormat format_ = WeightFormat::kInt8;
  QuantizationReport report_;
};

}  // namespace

void CheckQuantizeConfig(const ei_quantize_config& config, bool has_data) {
  Require(config.version == EI_QUANTIZE_CONFIG_VERSION,
          "ei_quantize_config has version {}, but this edgeinfer reads version {}", config.version,
          EI_QUANTIZE_CONFIG_VERSION);
  Require(config.weights <= EI_QUANTIZE_WEIGHTS_FLOAT16, "ei_quantize_config: {} is no format of weights",
          config.weights);
  Require(config.threads <= kMostThreads, "there can be at most {} threads", kMostThreads);
  Require(config.goal >= 0 && config.goal <= 1, "the goal must be a share between 0 and 1, such as 0.95");
  Require(has_data || config.goal == 0, "a goal needs data to be checked on; give some, or leave the goal out");
}

QuantizationReport QuantizeModel(const ModelSource& source, const ei_quantize_config& config,
                                 const TransformConfig& dimensions, const PipelineOptions& options,
                                 const std::string& path, const Progress& progress) {
  Require(!SameFile(path, source.path()),
          "{}: that would replace the original, which cannot be got back from the result; choose another name", path);
  for (const std::string& input : options.inputs)
    Require(!SameFile(path, input), "{}: that would replace the data; choose another name", path);
  return Quantizer(source, config, dimensions, options, progress).SaveTo(path);
}

}  // namespace edgeinfer
