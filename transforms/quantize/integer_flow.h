// Given the layers that run in integers: which tensors are int8, and whether that is worth its conversions.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "transforms/quantize/layers.h"
#include "transforms/quantize/ranges.h"

namespace edgeinfer {

enum class LayerMode { kFloat, kWeightsOnly, kInteger };

// Data stays in int8 from one integer layer to the next, through the carriers between them: activations, sums,
// products, pools, and operators that move elements. Layers that are joined in that way make an island.
class IntegerFlow {
 public:
  // `modes` has an entry for each layer. Only tensors with a finite entry in `ranges` are quantized, if that is given.
  IntegerFlow(const Graph& graph, std::span<const Layer> layers, std::span<const LayerMode> modes,
              const TensorRanges* ranges);

  // The tensors that come out of an integer operator, in running order. Every reader gets them quantized.
  const std::vector<const Value*>& results() const { return results_; }
  bool IsResult(const Value& value) const { return makers_.contains(&value); }

  // The integer layers of those islands that would run faster in float on a Raspberry Pi 4. It needs `ranges`.
  std::vector<size_t> SlowLayers() const;

 private:
  size_t IslandOf(size_t step) const;

  struct Step {
    const Node* node;
    std::vector<const Value*> inputs;
    std::optional<size_t> layer;
    mutable size_t island;  // An earlier step of the same one, or this step.
  };

  std::span<const Layer> layers_;
  const TensorRanges* ranges_;
  std::vector<Step> steps_;
  std::vector<const Value*> results_;
  std::unordered_map<const Value*, size_t> makers_;
};

// An output, or what a Relu or a Clip from 0 makes of it. Quantizing that does the clamping.
const Value& AfterClamp(const Value& output);

// The tensor whose scale this one shares, because its elements are only moved from there.
const Value& SourceOfScale(const Value& value);

// What running a layer in integers saves on a Raspberry Pi 4, in estimated nanoseconds.
double EstimatedGain(const Layer& layer, const TensorRanges& ranges);

}  // namespace edgeinfer
