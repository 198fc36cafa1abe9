// Finds which layers must stay in float, or have only their weights quantized, for a model to meet its goal.
#pragma once

#include "quantize/calibration.h"
#include "quantize/judge.h"
#include "transforms/quantize/qdq.h"

namespace edgeinfer {

// The noise that a layer causes when it alone is quantized.
struct Sensitivity {
  double weights_only = 0;
  std::optional<double> integer;
};

struct Mix {
  std::vector<LayerMode> modes;
  Accuracy accuracy;
  bool meets_goal = false;
};

struct MixSearch {
  const Model& model;
  std::span<const Layer> layers;
  std::span<const QuantizedWeights> weights;
  const TensorRanges& ranges;
  const Trials& trials;
  const Judge& judge;

  Accuracy Measure(std::span<const LayerMode> modes, std::span<const size_t> chosen, bool is_brief) const;
  // `most` is the furthest that each layer can go.
  std::vector<Sensitivity> MeasureSensitivities(std::span<const LayerMode> most, std::span<const size_t> chosen) const;
  // If nothing meets the goal on the samples `held_back`, it returns what came closest.
  Mix Find(const std::vector<LayerMode>& most, std::span<const Sensitivity> sensitivities,
           std::span<const size_t> held_back, double goal) const;
};

}  // namespace edgeinfer
