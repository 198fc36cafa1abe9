// edgeinfer train. With folders of classes:
//   1. Cut the model before its last layer, and compute what that trunk makes of each item.
//   2. Train a new last layer on those features, and attach it.
//   3. If --train asks for more, train that on the items themselves.
// With arrays or a table, only the last step applies, to the model as it is.
#include <unistd.h>

#include <cmath>
#include <filesystem>

#include "base/parse.h"
#include "base/usage_error.h"
#include "cli/edition.h"
#include "cli/system/input_files.h"
#include "cli/system/interruption.h"
#include "cli/train/data.h"
#include "cli/train/report.h"
#include "cli/train/run.h"
#include "media/array/npz.h"
#include "media/byte_stream.h"
#include "media/table/table.h"
#include "onnx/writer.h"
#include "pipeline/inputs/reader.h"
#include "pipeline/recipe/model_recipe.h"
#include "train/config.h"
#include "train/head.h"
#include "transforms/free_dimensions.h"

namespace edgeinfer {
namespace {

// What a flag that is not given stands for.
struct TrainDefaults {
  int64_t epochs;
  int64_t batch_size;
  double learning_rate;
};

constexpr TrainDefaults kForArrays = {10, 32, 1e-3};
constexpr TrainDefaults kForNewHead = {30, 16, 1e-3};
constexpr TrainDefaults kForFineTuning = {10, 16, 1e-4};
constexpr double kValidationShare = 0.2;

std::string FolderOf(const std::string& path) { return std::filesystem::absolute(FollowLinks(path)).parent_path(); }

// Before any work is done.
void CheckOutputs(const Options& options, const std::vector<std::string>& data, const TrainableModel& model) {
  Options with_data = options;
  with_data.inputs = data;
  InputFiles inputs(with_data);
  for (const ModelFile& file : model.origin.files()) inputs.Add(file.path);
  for (const std::string& path : {options.output, CheckpointPath(options)}) {
    inputs.RequireNotAmong(path);
    Require(!std::filesystem::is_directory(path), "{}: it is a folder; name a file", path);
    Require(access(FolderOf(path).c_str(), W_OK) == 0, "{}: its folder does not exist, or cannot be written to", path);
  }
  const auto place = [](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  };
  Require(place(options.output) != place(CheckpointPath(options)), "-o and --checkpoint name the same file");
}

std::vector<std::string> ChosenWeights(const TrainableModel& model, const std::string& choice) {
  if (choice.empty() || choice == "all") return model.WeightsOfLast();
  const std::map<std::string, Value*> stored = StoredWeights(*model.model.graph);
  if (const std::optional<size_t> layers = ParseNumber<size_t>(choice)) {
    Require(*layers > 0, "--train 0 leaves nothing to train");
    return model.WeightsOfLast(*layers);
  }
  std::vector<std::string> names;
  for (const std::string_view part : Split(choice, ',')) {
    const std::string wanted(Trimmed(part));
    const size_t before = names.size();
    if (stored.contains(wanted)) names.push_back(wanted);
    for (const LearnedWeight& weight : model.learned) {
      if (weight.name.starts_with(wanted + ".")) names.push_back(weight.name);
    }
    Require(names.size() > before, "{}: it has no weight or layer '{}'; --list-weights shows them", model.name, wanted);
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

RunSettings SettingsFrom(const Options& options, const TrainDefaults& defaults, uint32_t loss) {
  const TrainOptions& flags = *options.train;
  ei_train_config config = DefaultTrainConfig(flags.optimizer.value_or(EI_OPTIMIZER_ADAMW));
  config.loss = loss;
  config.batch_norm = flags.batch_norm.value_or(EI_BATCH_NORM_AS_EXPORTED);
  config.decay = flags.decay.value_or(EI_DECAY_COSINE);
  config.seed = flags.seed.value_or(0);
  config.learning_rate = flags.learning_rate.value_or(defaults.learning_rate);
  config.weight_decay = flags.weight_decay.value_or(config.weight_decay);
  config.momentum = flags.momentum.value_or(0);
  config.max_gradient_norm = flags.max_gradient_norm.value_or(0);
  config.warmup_steps = flags.warmup_steps.value_or(0);
  return {config, flags.epochs.value_or(defaults.epochs),
          options.pipeline->batch > 0 ? options.pipeline->batch : defaults.batch_size};
}

std::optional<Recipe> TakeRecipe(Metadata& metadata) {
  const auto entry = std::ranges::find(metadata, kRecipeKey, &Metadata::value_type::first);
  if (entry == metadata.end()) return std::nullopt;
  Recipe recipe = DecodeRecipe(AsBytes(entry->second));
  metadata.erase(entry);
  return recipe;
}

// So that `edgeinfer run` prepares new data as training did, and names the classes.
void StoreAnswers(Metadata& metadata, const Labels& labels, const std::vector<std::string>& columns) {
  if (labels.empty() && columns.empty()) return;
  Recipe recipe = TakeRecipe(metadata).value_or(Recipe());
  if (!columns.empty()) recipe.columns = columns;
  if (!labels.empty()) {
    recipe.labels = labels;
    recipe.probabilities = true;
    recipe.classes.clear();
  }
  metadata.emplace_back(kRecipeKey, EncodeRecipe(recipe));
}

Session InferenceSession(const Model& model, const ModelSource& origin, const Options& options) {
  return {std::make_shared<const LoadedModel>(ForInference(model), TransformConfig(), KernelOptions(), origin),
          options.session.threads};
}

DataSplit SplitFor(const Examples& examples, uint32_t loss, const Options& options) {
  const bool by_class = loss == EI_LOSS_CROSS_ENTROPY && examples.target.layout().count() == 1;
  return SplitExamples(examples, options.train->validation_share.value_or(kValidationShare), by_class,
                       options.train->seed.value_or(0));
}

void Announce(const std::string& what, const RunSettings& settings, const DataSplit& split) {
  Note("training {} on {} items, with {} held back; {}, batches of {}, learning rate {}", what, split.training.size(),
       split.validation.size(), kLossNames[settings.config.loss], settings.batch_size, settings.config.learning_rate);
}

void FinishRun(const TrainingRun& run, const DataSplit& split, const Labels& labels, const Options& options) {
  run.DropCheckpoint();
  PrintOutcome(options.output, run.outcome(), !split.validation.empty(), labels, options.json);
}

void TrainWhole(TrainableModel model, RunSettings settings, const Examples& examples, const DataSplit& split,
                const Labels& labels, const Options& options) {
  settings.trainable = ChosenWeights(model, options.train->trained);
  TrainingRun run(std::move(model), settings, examples, split, options);
  Announce(fmt::format("{} weight tensor(s)", settings.trainable.size()), settings, split);
  run.Train();
  run.trainer().Export(options.output);
  FinishRun(run, split, labels, options);
}

LoneHead HeadFor(const RowStore& features, std::span<const int64_t> rows, int64_t classes) {
  std::vector<double> sums(ToSize(features.layout().count()));
  double squares = 0;
  for (const int64_t row : rows) {
    const Tensor values = features.Row(row);
    for (size_t k = 0; k < sums.size(); ++k) {
      const double value = values.data<float>()[k];
      sums[k] += value;
      squares += value * value;
    }
  }
  const auto count = static_cast<double>(rows.size());
  std::vector<float> mean;
  for (const double sum : sums) {
    mean.push_back(static_cast<float>(sum / count));
    squares -= sum * sum / count;
  }
  return {mean, std::sqrt(std::max(squares, 0.0) / count / static_cast<double>(sums.size())), classes};
}

void TrainOnFolders(TrainableModel model, const Options& options) {
  const TrainOptions& flags = *options.train;
  if (flags.loss.value_or(EI_LOSS_CROSS_ENTROPY) != EI_LOSS_CROSS_ENTROPY || !flags.target_column.empty())
    throw UsageError("folders of classes are trained with cross_entropy; leave out --loss and --target");
  const ClassFolders folders(flags.data);
  CheckOutputs(options, folders.paths, model);
  StoreAnswers(model.model.metadata, folders.names, {});
  const Trunk trunk = InContext([&] { return model.name; }, [&] { return Trunk(model.model); });
  const bool goes_deeper = !flags.trained.empty() && flags.trained != "1";
  const FolderData data = [&] {
    Session session = InferenceSession(trunk.model, model.origin, options);
    return ReadClassFolders(folders, {flags, *options.pipeline, session, FolderOf(options.output)}, goes_deeper);
  }();
  const DataSplit split = SplitFor(data.features, EI_LOSS_CROSS_ENTROPY, options);

  RunSettings settings = SettingsFrom(options, kForNewHead, EI_LOSS_CROSS_ENTROPY);
  if (goes_deeper) settings = {DefaultTrainConfig(), kForNewHead.epochs, kForNewHead.batch_size, {}, /*is_main=*/false};
  settings.trainable = {"weights", "bias"};
  const LoneHead head = HeadFor(data.features.inputs[0], split.training, std::ssize(folders.names));
  TrainingRun run(TrainableModel(head.MakeModel(), model.origin), settings, data.features, split, options);
  if (!goes_deeper) Announce(fmt::format("a new last layer for {} classes", folders.names.size()), settings, split);
  run.Train();
  const auto [weights, bias] = head.Folded(run.trainer().trainable());
  Model whole = trunk.WithHead(weights, bias);
  if (data.items) {
    return TrainWhole(TrainableModel(std::move(whole), model.origin),
                      SettingsFrom(options, kForFineTuning, EI_LOSS_CROSS_ENTROPY), *data.items, split, folders.names,
                      options);
  }
  whole = ForInference(whole);
  SaveModel(whole, options.output);
  FinishRun(run, split, folders.names, options);
}

// Otherwise it is a table.
bool HoldsArrays(const std::string& path) {
  std::error_code error;
  Require(path != kStandardInput && !std::filesystem::is_other(path, error),
          "training reads its data more than once; save it as a file");
  ByteStream stream(path);
  const ByteSpan start = stream.Peek(4);
  Require(IsNpz(start) || HasTableEnding(path) || LooksLikeTable(start),
          "it is not a .npz file or a table; for pictures or sounds, give a folder with a subfolder per class");
  return IsNpz(start);
}

void TrainOnFile(TrainableModel model, const Options& options) {
  const TrainOptions& flags = *options.train;
  const bool is_arrays = InContext([&] { return flags.data; }, [&] { return HoldsArrays(flags.data); });
  if (is_arrays && !flags.target_column.empty())
    throw UsageError("--target names a table's column; a .npz file has an array 'target'");
  CheckOutputs(options, {flags.data}, model);
  const Node* last = model.model.graph->outputs()[0]->producer();
  uint32_t loss = 0;
  Labels labels;
  const TrainingData data = [&] {
    Session session = InferenceSession(model.model, model.origin, options);
    const DataRequest request = {flags, *options.pipeline, session, FolderOf(options.output)};
    TrainingData read = is_arrays ? ReadArrays(request) : ReadTable(request);
    loss = InContext([&] { return flags.data; },
                     [&] { return FitTargetToLoss(read, request, last != nullptr && last->Is("Sigmoid")); });
    labels = read.labels.empty() ? ModelRecipe(session, *options.pipeline).for_pictures.labels : read.labels;
    return read;
  }();
  StoreAnswers(model.model.metadata, data.labels, data.columns);
  TrainWhole(std::move(model), SettingsFrom(options, kForArrays, loss), data.examples,
             SplitFor(data.examples, loss, options), labels, options);
}

}  // namespace

int TrainCommand(const Options& options) {
  const TrainOptions& flags = *options.train;
  if (!flags.lists_weights && (flags.data.empty() || options.output.empty()))
    throw UsageError("train needs a MODEL, DATA and -o FILE");
  if (flags.momentum && flags.optimizer != EI_OPTIMIZER_SGD)
    throw UsageError("--momentum goes only with --optimizer sgd");
  Require(!IsCheckpoint(options.model), "{}: it is a checkpoint; to resume, give the same command as before",
          options.model);
  TrainableModel model(ModelSource::FromFile(options.model));
  if (flags.lists_weights) return PrintWeights(model, options.json), kExitSuccess;
  InContext([&] { return model.name; }, [&] { OverrideFreeDimensions(*model.model.graph, options.session.transform); });
  StoreRecipe(model.model.metadata, *options.pipeline, options.model);
  const CtrlCScope ctrl_c;
  (std::filesystem::is_directory(flags.data) ? TrainOnFolders : TrainOnFile)(std::move(model), options);
  return kExitSuccess;
}

}  // namespace edgeinfer
