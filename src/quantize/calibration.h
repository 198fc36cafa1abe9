// Runs the float model on samples, and measures the tensors that quantizing could round.
#pragma once

#include "quantize/samples.h"
#include "transforms/quantize/layers.h"
#include "transforms/quantize/ranges.h"

namespace edgeinfer {

// What every run of a candidate model shares.
struct Trials {
  const Samples& samples;
  const RunBounds& bounds;
  int threads;
  const Progress& progress;

  // `is_brief` chooses the kernels that load fastest.
  std::unique_ptr<Session> Load(Model model, bool is_brief) const;
};

// Everything of a TensorRange but its scaling, over the samples `chosen`.
TensorRanges MeasureRanges(const Model& model, std::span<const Layer> layers, const Trials& trials,
                           std::span<const size_t> chosen);

// Adds the scalings, from histograms of a second run.
void ChooseScalings(const Model& model, std::span<const Layer> layers, const Trials& trials,
                    std::span<const size_t> chosen, TensorRanges& ranges);

}  // namespace edgeinfer
