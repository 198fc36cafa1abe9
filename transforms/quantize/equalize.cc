#include "transforms/quantize/equalize.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "base/checked.h"
#include "transforms/quantize/editing.h"
#include "transforms/rewrite.h"

namespace edgeinfer {
namespace {

// An enlarged channel keeps this much room above the largest value that calibration saw.
constexpr double kHeadroom = 1.5;
constexpr double kLargestFactor = 16;
// That value says little about a channel that was seldom active, and enlarging it would clip it on new data. So a
// channel needs this many values, and a peak of at most this many times their root mean square.
constexpr double kFewestValues = 1000;
constexpr double kLargestCrest = 12;

using LayersByNode = std::unordered_map<const Node*, const Layer*>;

// A Clip from 0 does not let a factor pass where it clips. But no channel is enlarged beyond the tensor's range, which
// the quantized model clips to anyway.
bool LetsFactorsPass(const Node& node, bool channels_first) {
  const std::optional<Clamp> clamp = ClampOf(node);
  const bool pools =
      (node.Is("MaxPool") && node.output_count() == 1) || node.Is("AveragePool") || node.Is("GlobalAveragePool");
  const bool adds =
      node.Is("Add") && node.input(0)->type.rank() && node.input(0)->type.rank() == node.input(1)->type.rank();
  return (clamp && clamp->min == 0) || node.Is("LeakyRelu") || node.Is("PRelu") || adds || (pools && channels_first);
}

// From [N,C,1,1] to [N,C], which moves the channels last.
bool FlattensPooled(const Node& node) {
  const Node* pool = node.Is("Flatten") && IntAttribute(node, "axis", 1) == 1 ? node.input(0)->producer() : nullptr;
  return pool != nullptr && pool->Is("GlobalAveragePool");
}

// Tensors whose channels can only be scaled together, such as the sums of a residual stage, with the layers that write
// and read them.
struct Region {
  // Visits all that is connected to `start`. It stays valid only if nothing but layers lies around that.
  Region(const Value& start, bool channels_first, const LayersByNode& layers) {
    std::vector<std::pair<const Value*, bool>> waiting = {{&start, channels_first}};
    const auto visit_node = [&](const Node* node, bool first, bool as_reader) {
      if (const auto layer = layers.find(node); layer != layers.end()) {
        (as_reader ? readers : writers).push_back(layer->second);
        return layer->second->is_conv() == first;
      }
      if (node == nullptr || !(FlattensPooled(*node) ? first == as_reader : LetsFactorsPass(*node, first)))
        return false;
      const bool flattens = node->Is("Flatten");
      waiting.insert(waiting.end(), {{node->input(0), first || flattens}, {node->output(), first && !flattens}});
      if (node->Is("Add")) waiting.emplace_back(node->input(1), first);
      return true;
    };
    while (!waiting.empty() && is_valid) {
      const auto [value, first] = waiting.back();
      waiting.pop_back();
      if (!values.insert(value).second) continue;
      is_valid = visit_node(value->producer(), first, /*as_reader=*/false);
      for (const Use& use : value->uses())
        is_valid = is_valid && &use.node->graph() == &start.graph() && (use.index == 0 || use.node->Is("Add")) &&
                   visit_node(use.node, first, /*as_reader=*/true);
    }
  }

  std::unordered_set<const Value*> values;
  std::vector<const Layer*> writers;
  std::vector<const Layer*> readers;
  bool is_valid = true;
};

// The power of the noise that one channel causes in the readers' outputs. Enlarging the channel by a factor divides the
// first by its square, and multiplies the second.
struct ChannelNoise {
  double from_its_rounding = 0;
  double from_their_weights = 0;
};

void AddNoise(const Layer& reader, const Tensor& weights, const TensorRange& input, std::vector<ChannelNoise>& noises) {
  for (int64_t c = 0; c < reader.channels(); ++c) {
    const auto weight = [&](int64_t i) { return static_cast<double>(weights.data<float>()[reader.IndexOf(c, i)]); };
    double step = 0;
    for (int64_t i = 0; i < reader.depth(); ++i) step = std::max(step, std::abs(weight(i)) / INT8_MAX);
    for (int64_t i = 0; i < reader.depth(); ++i) {
      const size_t k = ToSize(reader.InputOf(c, i));
      const ChannelRange& channel = input.channels[k];
      noises[k].from_its_rounding += std::pow(input.scaling.scale * weight(i), 2);
      // A depthwise layer has a scale for each input, which follows the factor. The bias makes up for the mean.
      if (!reader.is_depthwise())
        noises[k].from_their_weights += step * step * (channel.mean_square - channel.mean * channel.mean);
    }
  }
}

class Equalizer {
 public:
  explicit Equalizer(const TensorRanges& ranges) : ranges_(ranges) {}

  void Equalize(const Region& region, int64_t channels) {
    const auto writes_them = [&](const Layer* layer) { return layer->channels() == channels; };
    const auto reads_them = [&](const Layer* layer) { return layer->inputs() == channels; };
    if (!region.is_valid || !std::ranges::all_of(region.writers, writes_them) ||
        !std::ranges::all_of(region.readers, reads_them))
      return;
    const std::vector<float> factors = ChooseFactors(region, ToSize(channels));
    if (factors.empty()) return;
    for (const Layer* layer : region.writers) {
      auto& [weights, bias] = CopyOf(*layer);
      for (int64_t c = 0; c < channels; ++c) {
        for (int64_t i = 0; i < layer->depth(); ++i) weights.data<float>()[layer->IndexOf(c, i)] *= factors[ToSize(c)];
        if (bias.defined()) bias.data<float>()[c] *= factors[ToSize(c)];
      }
    }
    for (const Layer* layer : region.readers) {
      auto* weights = CopyOf(*layer).weights.data<float>();
      for (int64_t c = 0; c < layer->channels(); ++c) {
        for (int64_t i = 0; i < layer->depth(); ++i)
          weights[layer->IndexOf(c, i)] /= factors[ToSize(layer->InputOf(c, i))];
      }
    }
  }

  // Returns whether there was anything to store.
  bool Store() {
    for (const auto& [layer, copy] : copies_) {
      SetConstantInput(*layer->node, 1, layer->weights->name, copy.weights);
      if (copy.bias.defined()) SetConstantInput(*layer->node, 2, layer->node->input(2)->name, copy.bias);
    }
    return !copies_.empty();
  }

 private:
  struct Copy {
    Tensor weights;
    Tensor bias;
  };

  Copy& CopyOf(const Layer& layer) {
    Copy& copy = copies_[&layer];
    if (!copy.weights.defined())
      copy = {layer.tensor().Clone(), layer.bias() != nullptr ? layer.bias()->Clone() : Tensor()};
    return copy;
  }

  // Those that make the noise least, as far as each channel has room in the tensors' ranges. Empty if one is not known.
  std::vector<float> ChooseFactors(const Region& region, size_t channels) {
    std::vector<double> rooms(channels, HUGE_VAL);
    for (const Value* value : region.values) {
      const auto found = ranges_.find(value->name);
      if (found == ranges_.end()) continue;
      const TensorRange& range = found->second;
      if (!range.is_finite) return {};
      const double highest = (INT8_MAX - range.scaling.zero_point) * static_cast<double>(range.scaling.scale);
      const double lowest = (INT8_MIN - range.scaling.zero_point) * static_cast<double>(range.scaling.scale);
      for (size_t c = 0; c < channels && range.channels.size() == channels; ++c) {
        const auto& [least, most, mean, mean_square] = range.channels[c];
        if (range.values_per_channel < kFewestValues ||
            std::max(-least, most) >= kLargestCrest * std::sqrt(mean_square))
          rooms[c] = 1;
        if (most > 0) rooms[c] = std::min(rooms[c], highest / (kHeadroom * most));
        if (least < 0) rooms[c] = std::min(rooms[c], lowest / (kHeadroom * least));
      }
    }
    std::vector<ChannelNoise> noises(channels);
    for (const Layer* layer : region.readers) {
      const TensorRange& input = ranges_.at(layer->node->input(0)->name);
      if (input.channels.size() != channels) return {};
      AddNoise(*layer, CopyOf(*layer).weights, input, noises);
    }
    std::vector<float> factors;
    for (size_t c = 0; c < channels; ++c) {
      const auto [falling, rising] = noises[c];
      const double best = rising > 0 ? std::pow(falling / rising, 0.25) : HUGE_VAL;
      factors.push_back(
          static_cast<float>(std::isfinite(rooms[c]) ? std::clamp(std::min(best, rooms[c]), 1.0, kLargestFactor) : 1));
    }
    return factors;
  }

  const TensorRanges& ranges_;
  std::map<const Layer*, Copy> copies_;  // The layers lie in one list, so this is in their order.
};

}  // namespace

bool EqualizeLayers(std::span<const Layer> layers, const TensorRanges& ranges) {
  LayersByNode by_node;
  for (const Layer& layer : layers) {
    if (layer.node != nullptr) by_node[layer.node] = &layer;
  }
  Equalizer equalizer(ranges);
  std::unordered_set<const Value*> visited;
  for (const Layer& layer : layers) {
    if (layer.node == nullptr || visited.contains(layer.node->input(0))) continue;
    const Region region(*layer.node->input(0), layer.is_conv(), by_node);
    visited.insert(region.values.begin(), region.values.end());
    equalizer.Equalize(region, layer.inputs());
  }
  return equalizer.Store();
}

}  // namespace edgeinfer
