#include "quantize/calibration.h"

#include <algorithm>
#include <cmath>

#include "base/checked.h"
#include "graph/clone.h"
#include "transforms/quantize/integer_flow.h"

namespace edgeinfer {
namespace {

constexpr size_t kHistogramBins = 2048;

struct Watched {
  const Value* value;
  const Layer* reader = nullptr;  // A layer that it is the input of.
};

// By name: what would be int8 if every layer ran in integers.
std::map<std::string, Watched> TensorsToWatch(const Model& model, std::span<const Layer> layers) {
  std::map<std::string, Watched> watched;
  const auto watch = [&](const Value& value) -> Watched& {
    watched.try_emplace(SourceOfScale(value).name, Watched{&SourceOfScale(value)});
    return watched.try_emplace(value.name, Watched{&value}).first->second;
  };
  std::vector<LayerMode> modes;
  for (const Layer& layer : layers) {
    modes.push_back(layer.node != nullptr ? LayerMode::kInteger : LayerMode::kFloat);
    if (layer.node == nullptr) continue;
    watch(*layer.node->input(0)).reader = &layer;
    watch(AfterClamp(*layer.node->output()));
  }
  const IntegerFlow flow(*model.graph, layers, modes, nullptr);
  for (const Value* result : flow.results()) watch(*result);
  return watched;
}

// Calls visit(name, tensor) for each watched tensor of each sample.
template <typename Visit>
void Observe(const Model& model, const std::map<std::string, Watched>& watched, const Trials& trials,
             std::span<const size_t> chosen, const Visit& visit) {
  Model copy = CloneModel(model);
  Graph& graph = *copy.graph;
  std::vector<Value*> values = graph.inputs();
  for (const Node& node : graph.nodes()) std::ranges::copy(node.outputs(), std::back_inserter(values));
  const size_t first = graph.outputs().size();
  std::vector<std::string> names;
  for (Value* value : values) {
    if (value == nullptr || !watched.contains(value->name)) continue;
    names.push_back(value->name);
    graph.AddOutput(*value, {"watched " + value->name});
  }
  const std::unique_ptr<Session> session = trials.Load(std::move(copy), /*is_brief=*/true);
  for (size_t done = 0; done < chosen.size(); ++done) {
    trials.progress("calibrating", done, chosen.size());
    const Sample sample = trials.samples.Load(chosen[done]);
    const std::span<const Tensor* const> tensors = trials.bounds.Run(*session, sample.inputs);
    for (size_t k = 0; k < names.size(); ++k) visit(names[k], *tensors[first + k]);
  }
}

// Adds to the sums of the channels. There is only one, unless a layer reads the tensor or it is a feature map.
void AddToRange(const Tensor& tensor, const Watched& watched, TensorRange& range) {
  const Layer* reader = watched.reader;
  const bool is_map = reader != nullptr
                          ? reader->is_conv()
                          : watched.value->type.rank() == 4U && (*watched.value->type.shape)[1].is_number();
  range.channels.resize(ToSize(is_map              ? std::max<int64_t>(tensor.dim(1), 1)
                               : reader != nullptr ? reader->inputs()
                                                   : 1));
  const size_t count = ToSize(tensor.count());
  const size_t run = count > 0 && is_map ? count / ToSize(tensor.dim(0)) / range.channels.size()
                     : reader != nullptr ? 1
                                         : count;
  const auto* values = tensor.data<float>();
  for (size_t first = 0, c = 0; first < count; first += run, c = c + 1 == range.channels.size() ? 0 : c + 1) {
    float least = 0;
    float most = 0;
    double sum = 0;
    double squares = 0;
    for (const float value : std::span(values + first, run)) {
      least = std::min(least, value);
      most = std::max(most, value);
      sum += value;
      squares += value * value;
    }
    ChannelRange& channel = range.channels[c];
    channel = {std::min(channel.least, least), std::max(channel.most, most), channel.mean + sum,
               channel.mean_square + squares};
    range.least = std::min(range.least, least);
    range.most = std::max(range.most, most);
    range.is_finite = range.is_finite && std::isfinite(squares);
  }
  range.elements += static_cast<double>(count);
}

}  // namespace

std::unique_ptr<Session> Trials::Load(Model model, bool is_brief) const {
  return std::make_unique<Session>(
      std::make_shared<LoadedModel>(std::move(model), TransformConfig(), KernelOptions{.low_memory = is_brief}),
      threads);
}

TensorRanges MeasureRanges(const Model& model, std::span<const Layer> layers, const Trials& trials,
                           std::span<const size_t> chosen) {
  const std::map<std::string, Watched> watched = TensorsToWatch(model, layers);
  TensorRanges ranges;
  Observe(model, watched, trials, chosen,
          [&](const std::string& name, const Tensor& tensor) { AddToRange(tensor, watched.at(name), ranges[name]); });
  for (auto& [name, range] : ranges) {
    const double each = range.values_per_channel =
        std::max(range.elements / static_cast<double>(range.channels.size()), 1.0);
    for (ChannelRange& channel : range.channels)
      channel = {channel.least, channel.most, channel.mean / each, channel.mean_square / each};
    range.elements /= static_cast<double>(chosen.size());
    range.is_finite = range.is_finite && ranges.at(SourceOfScale(*watched.at(name).value).name).is_finite;
  }
  return ranges;
}

void ChooseScalings(const Model& model, std::span<const Layer> layers, const Trials& trials,
                    std::span<const size_t> chosen, TensorRanges& ranges) {
  const std::map<std::string, Watched> all = TensorsToWatch(model, layers);
  std::map<std::string, Watched> sources = all;
  std::erase_if(sources, [&](const auto& entry) {
    return &SourceOfScale(*entry.second.value) != entry.second.value || !ranges.at(entry.first).is_finite;
  });
  std::map<std::string, std::vector<double>> histograms;
  Observe(model, sources, trials, chosen, [&](const std::string& name, const Tensor& tensor) {
    const TensorRange& range = ranges.at(name);
    const float per_bin = range.most > range.least
                              ? static_cast<float>(kHistogramBins / (static_cast<double>(range.most) - range.least))
                              : 0;
    std::vector<uint32_t> counts(kHistogramBins);
    for (const float value : std::span(tensor.data<float>(), ToSize(tensor.count()))) {
      const float bin = (value - range.least) * per_bin;
      counts[bin > 0 ? static_cast<uint32_t>(std::min<float>(bin, kHistogramBins - 1)) : 0] += value != 0 ? 1 : 0;
    }
    std::vector<double>& histogram = histograms[name];
    histogram.resize(kHistogramBins);
    std::ranges::transform(histogram, counts, histogram.begin(), std::plus());
  });
  for (const auto& [name, histogram] : histograms)
    ranges.at(name).scaling = LeastErrorScaling(histogram, ranges.at(name).least, ranges.at(name).most);
  for (const auto& [name, watched] : all)
    ranges.at(name).scaling = ranges.at(SourceOfScale(*watched.value).name).scaling;
}

}  // namespace edgeinfer
