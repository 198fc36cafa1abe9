//   1. List the steps back that there are: a layer goes from integers to quantized weights, and from those to float.
//   2. Sort them by the noise that they remove, against the speed or the size that they give up.
//   3. Find by bisection how few of the first steps meet the goal. Each try also drops the islands that would be slow.
#include "quantize/mix.h"

#include <algorithm>
#include <bit>

namespace edgeinfer {
namespace {

// A result must keep this share of the weights quantized, or it is not worth having.
constexpr double kLeastQuantizedShare = 0.5;
// Size is what a user cannot get back in another way, so a share of it counts more than one of the time.
constexpr double kWeightOfSize = 4;

struct StepBack {
  size_t layer;
  LayerMode to;
  double worth;
};

std::vector<StepBack> SortedSteps(const MixSearch& search, std::span<const LayerMode> most,
                                  std::span<const Sensitivity> sensitivities) {
  std::vector<double> gains(most.size());
  double all_gains = 1;
  double all_weights = 0;
  for (size_t k = 0; k < most.size(); ++k) {
    if (most[k] == LayerMode::kInteger)
      all_gains += gains[k] = std::max(EstimatedGain(search.layers[k], search.ranges), 0.0);
    all_weights += static_cast<double>(search.layers[k].tensor().count());
  }
  const auto share_of_size = [&](size_t k) {
    return static_cast<double>(search.layers[k].tensor().count()) / all_weights;
  };
  const double share_of_layers = 1 / static_cast<double>(most.size());
  std::vector<StepBack> steps;
  for (size_t k = 0; k < most.size(); ++k) {
    if (most[k] == LayerMode::kFloat) continue;
    // The powers of independent errors add up.
    const double of_weights = std::pow(std::min(sensitivities[k].weights_only, 1e6), 2);
    const double of_both = std::max(std::pow(std::min(sensitivities[k].integer.value_or(0), 1e6), 2), of_weights);
    const double time_cost = most[k] == LayerMode::kInteger ? share_of_layers + gains[k] / all_gains : 0;
    const double size_cost = share_of_layers / kWeightOfSize + kWeightOfSize * share_of_size(k);
    const double straight_to_float = of_both / (time_cost + size_cost);
    if (most[k] == LayerMode::kInteger)
      steps.push_back({k, LayerMode::kWeightsOnly, std::max((of_both - of_weights) / time_cost, straight_to_float)});
    steps.push_back({k, LayerMode::kFloat, std::min(of_weights / size_cost, straight_to_float)});
  }
  std::ranges::stable_sort(steps, std::greater(), &StepBack::worth);
  double in_float = 0;
  std::erase_if(steps, [&](const StepBack& step) {
    const bool costs_too_much =
        step.to == LayerMode::kFloat && in_float + share_of_size(step.layer) > 1 - kLeastQuantizedShare;
    if (step.to == LayerMode::kFloat && !costs_too_much) in_float += share_of_size(step.layer);
    return costs_too_much;
  });
  return steps;
}

}  // namespace

Accuracy MixSearch::Measure(std::span<const LayerMode> modes, std::span<const size_t> chosen, bool is_brief) const {
  const std::unique_ptr<Session> session =
      trials.Load(WithQuantization(model, layers, weights, modes, ranges), is_brief);
  Accuracy accuracy;
  for (const size_t index : chosen) {
    const Sample sample = trials.samples.Load(index);
    judge.Compare(sample, RunSample(*session, trials.bounds, sample.inputs), accuracy);
  }
  return accuracy;
}

std::vector<Sensitivity> MixSearch::MeasureSensitivities(std::span<const LayerMode> most,
                                                         std::span<const size_t> chosen) const {
  std::vector<Sensitivity> sensitivities(layers.size());
  for (size_t k = 0; k < layers.size(); ++k) {
    trials.progress("trying each layer", k, layers.size());
    const auto noise_as = [&](LayerMode mode) {
      std::vector<LayerMode> modes(layers.size(), LayerMode::kFloat);
      modes[k] = mode;
      return Measure(modes, chosen, /*is_brief=*/true).noise();
    };
    if (most[k] != LayerMode::kFloat) sensitivities[k].weights_only = noise_as(LayerMode::kWeightsOnly);
    if (most[k] == LayerMode::kInteger) sensitivities[k].integer = noise_as(LayerMode::kInteger);
  }
  return sensitivities;
}

Mix MixSearch::Find(const std::vector<LayerMode>& most, std::span<const Sensitivity> sensitivities,
                    std::span<const size_t> held_back, double goal) const {
  const std::vector<StepBack> steps = SortedSteps(*this, most, sensitivities);
  const auto most_tries = static_cast<size_t>(std::bit_width(steps.size())) + 2;
  size_t tries = 0;
  const auto after = [&](size_t count) {
    trials.progress("choosing the mix", tries++, most_tries);
    Mix mix{most};
    for (const StepBack& step : std::span(steps).first(count)) mix.modes[step.layer] = step.to;
    for (const size_t k : IntegerFlow(*model.graph, layers, mix.modes, &ranges).SlowLayers())
      mix.modes[k] = LayerMode::kWeightsOnly;
    mix.accuracy = Measure(mix.modes, held_back, /*is_brief=*/false);
    mix.meets_goal = judge.Meets(mix.accuracy, goal);
    return mix;
  };
  Mix best = after(0);
  for (size_t too_few = 0, enough = best.meets_goal ? 0 : steps.size() + 1; too_few + 1 < enough;) {
    const size_t count = (too_few + enough) / 2;
    Mix mix = after(count);
    (mix.meets_goal ? enough : too_few) = count;
    if (mix.meets_goal || (!best.meets_goal && mix.accuracy.noise() <= best.accuracy.noise())) best = std::move(mix);
  }
  return best;
}

}  // namespace edgeinfer
