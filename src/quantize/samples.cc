#include "quantize/samples.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/checked.h"
#include "media/array/npy.h"
#include "media/array/npz.h"
#include "pipeline/batch_axis.h"
#include "pipeline/pipeline.h"

namespace edgeinfer {
namespace {

// More samples than fill this many bytes only take time. It is about 300 pictures of 224x224.
constexpr int64_t kMostSampleBytes = 200'000'000;
constexpr int64_t kMostLargeSamples = 64;
constexpr int64_t kMostSmallSamples = 2000;

bool IsArrayFile(const std::string& path) { return path.ends_with(".npy") || path.ends_with(".npz"); }

// Empty unless every argument is a file of arrays, or a folder of nothing else.
std::vector<std::string> ArrayFilesAmong(std::span<const std::string> arguments, const Session& session) {
  std::vector<std::string> files;
  for (const std::string& argument : arguments) {
    std::error_code error;
    const size_t first = files.size();
    for (const auto& entry : std::filesystem::directory_iterator(argument, error)) {
      if (!entry.path().filename().native().starts_with('.')) files.push_back(entry.path());
    }
    std::sort(files.begin() + static_cast<ptrdiff_t>(first), files.end());
    if (error) files.push_back(argument);
    if (InputNamedIn(argument, session.inputs()) != nullptr) return {};
  }
  return std::ranges::all_of(files, IsArrayFile) ? files : std::vector<std::string>();
}

// An array holds several samples along an extra first axis, or along the input's own where that is free or 1. Returns
// how many entries of that axis each has, which is 0 for an extra one.
std::optional<int64_t> EntriesPerSample(const InputInfo& input, const Tensor& array) {
  if (!input.shape || array.rank() == 0) return std::nullopt;
  if (array.rank() == input.shape->size() + 1) return 0;
  const int64_t batch = input.shape->empty() ? 0 : input.shape->front().size.value_or(1);
  return array.rank() > 1 && batch > 0 && array.dim(0) % batch == 0 ? std::optional(batch) : std::nullopt;
}

std::vector<std::vector<NamedTensor>> SplitIntoSamples(const std::vector<NamedTensor>& arrays,
                                                       std::span<const InputInfo> inputs) {
  std::vector<std::string> names;
  names.reserve(arrays.size());
  for (const NamedTensor& array : arrays) names.push_back(array.name);
  const std::vector<size_t> targets =
      AssignInputs(inputs, names, OpenInputs(inputs, names, std::vector<bool>(inputs.size())));
  std::vector<std::vector<NamedTensor>> samples;
  for (size_t k = 0; k < arrays.size(); ++k) {
    const InputInfo& input = inputs[targets[k]];
    const Tensor& array = arrays[k].tensor;
    const std::optional<int64_t> entries = EntriesPerSample(input, array);
    const int64_t step = std::max<int64_t>(entries.value_or(1), 1);
    if (!entries || (k > 0 && array.dim(0) / step != std::ssize(samples))) return {arrays};
    samples.resize(ToSize(array.dim(0) / step));
    for (size_t n = 0; n < samples.size(); ++n) {
      const Tensor part = EntriesOf(array, static_cast<int64_t>(n) * step, step);
      samples[n].push_back(
          {input.name, entries == 0 ? part.Reshaped(Shape(std::span(array.shape()).subspan(1))) : part});
    }
  }
  return samples;
}

}  // namespace

Samples::Samples(Session& original, const PipelineOptions& options, const std::string& folder, const Progress& progress)
    : folder_(folder), file_(nullptr, std::fclose) {
  std::string name = folder + "/edgeinfer-samples-XXXXXX";
  file_.reset(fdopen(mkstemp(name.data()), "w+b"));
  Require(file_ != nullptr, "{}: cannot make a file there; check the folder and its permissions", folder);
  unlink(name.c_str());
  const std::vector<std::string> arrays = ArrayFilesAmong(options.inputs, original);
  const auto is_required = [](const InputInfo& input) { return !input.has_default; };
  const bool fills_every_input =
      std::ranges::count_if(original.inputs(), is_required) == 1 ||
      std::ranges::all_of(arrays, [](const std::string& path) { return path.ends_with(".npz"); });
  arrays.empty() || !fills_every_input ? ReadThroughPipeline(original, options, progress)
                                       : ReadArrays(original, options, arrays, progress);
}

void Samples::ReadArrays(Session& original, const PipelineOptions& options, std::span<const std::string> files,
                         const Progress& progress) {
  for (size_t k = 0; k < files.size(); ++k) {
    progress("reading", k, files.size());
    InContext([&] { return files[k]; },
              [&] {
                const FileBytes file(files[k]);
                const std::vector<NamedTensor> arrays = IsNpy(file.bytes())
                                                            ? std::vector<NamedTensor>{{"", DecodeNpy(file.bytes())}}
                                                            : DecodeNpz(file.bytes());
                for (std::vector<NamedTensor>& sample : SplitIntoSamples(arrays, original.inputs())) {
                  for (auto& [name, tensor] : sample) {
                    const size_t input = FindInput(original.inputs(), name);
                    tensor = input < original.inputs().size()
                                 ? NarrowedFor(original.inputs()[input], tensor, files[k], {}).Clone()
                                 : tensor;
                  }
                  const std::vector<Tensor> inputs = BindTensors(original.inputs(), sample);
                  Offer(original, inputs, RunSample(original, options, inputs));
                }
              });
  }
}

void Samples::ReadThroughPipeline(Session& original, const PipelineOptions& options, const Progress& progress) {
  PipelineOptions one_by_one = options;
  const auto has_free_batch = [](const InputInfo& input) {
    return !input.shape || input.shape->empty() || !input.shape->front().size;
  };
  if (options.batch == 0 && std::ranges::any_of(original.inputs(), has_free_batch)) one_by_one.batch = 1;
  Pipeline pipeline(original, one_by_one);
  std::vector<Tensor> state(original.inputs().size());
  while (const std::optional<Answers> answers = pipeline.Next()) {
    std::vector<Tensor> inputs = pipeline.inputs();
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs[i].defined()) inputs[i] = state[i];
    }
    for (size_t k = 0; k < original.state().size(); ++k)
      state[original.state().link(k).input] = original.state().value(k).Clone();
    // The answers leave out what fills a fixed batch.
    const bool is_whole = answers->batch_axes.empty() || inputs[0].rank() == 0 ||
                          inputs[0].dim(0) <= answers->item_count() || original.state().size() > 0;
    Offer(original, inputs, is_whole ? answers->outputs_and_state : RunSample(original, options, inputs));
    if (pipeline.feed().is_series())
      progress("reading", pipeline.feed().files_opened(), pipeline.feed().files().size());
  }
  Require(pipeline.files_failed() == 0, "{} of the {} files could not be used; remove them, or mend them",
          pipeline.files_failed(), pipeline.feed().files().size());
}

Samples::Stored Samples::Store(const NamedTensor& named) {
  const Tensor& tensor = named.tensor;
  if (!kArithmetic.contains(tensor.dtype()))
    return {{named.name, tensor.dtype() == DType::kString ? tensor.Clone() : tensor}, -1};
  const auto bytes = ToSize(tensor.byte_count());
  Require(std::fwrite(tensor.bytes(), 1, bytes, file_.get()) == bytes && std::fflush(file_.get()) == 0,
          "{}: cannot keep the samples there; free some space, or save somewhere else", folder_);
  return {{named.name, Tensor(tensor.dtype(), tensor.shape(), nullptr)},
          std::exchange(file_bytes_, file_bytes_ + tensor.byte_count())};
}

// Reservoir sampling: each later sample replaces a kept one with the chance that gives all the same.
void Samples::Offer(const Session& original, std::span<const Tensor> inputs, std::span<const NamedTensor> outputs) {
  std::vector<NamedTensor> tensors;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const InputInfo& input = original.inputs()[i];
    Require(!input.has_default || !inputs[i].defined(),
            "input '{}' has a default, which becomes a constant; leave it out", input.name);
    if (!input.has_default) tensors.push_back({input.name, inputs[i]});
  }
  input_count_ = tensors.size();
  tensors.insert(tensors.end(), outputs.begin(), outputs.end());
  int64_t bytes = 1;
  for (const NamedTensor& named : tensors) bytes += named.tensor.byte_count();
  constexpr uint64_t kMultiplier = 6364136223846793005U;  // Knuth's, for a linear congruential generator.
  dice_ = dice_ * kMultiplier + 1;
  const bool has_room = ++offered_ == size() + 1 &&
                        std::ssize(kept_) < std::clamp(kMostSampleBytes / bytes, kMostLargeSamples, kMostSmallSamples);
  const size_t place = has_room ? size() : static_cast<size_t>((dice_ >> 32) % offered_);
  if (has_room) kept_.emplace_back();
  if (place >= size()) return;
  kept_[place].clear();
  for (const NamedTensor& named : tensors) kept_[place].push_back(Store(named));
}

Sample Samples::Load(size_t index) const {
  Sample sample;
  for (const auto& [layout, offset] : kept_[index]) {
    Tensor tensor = offset < 0 ? layout.tensor : Tensor(layout.tensor.dtype(), layout.tensor.shape());
    Require(offset < 0 || pread64(fileno(file_.get()), tensor.bytes(), ToSize(tensor.byte_count()), offset) ==
                              tensor.byte_count(),
            "{}: cannot read the samples back", folder_);
    sample.inputs.size() < input_count_ ? sample.inputs.push_back(tensor)
                                        : sample.outputs.push_back({layout.name, tensor});
  }
  return sample;
}

std::vector<NamedTensor> RunSample(Session& session, const RunBounds& bounds, std::span<const Tensor> inputs) {
  std::vector<NamedTensor> outputs;
  const std::span<const Tensor* const> results = bounds.Run(session, inputs);
  for (size_t k = 0; k < results.size(); ++k) AppendFlattened(outputs, session.outputs()[k].name, *results[k]);
  for (NamedTensor& output : outputs) output.tensor = output.tensor.Clone();
  return outputs;
}

}  // namespace edgeinfer
