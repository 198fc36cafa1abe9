#include "runtime/stand_in_inputs.h"

#include <algorithm>

#include "base/text.h"
#include "runtime/seeded_inputs.h"

namespace edgeinfer {

StandInInputs MakeStandInInputs(const Session& session, const RunBounds& bounds) {
  const std::vector<InputInfo>& inputs = session.inputs();
  const auto is_free = [](const InputInfo& input) {
    return !input.has_default && input.shape &&
           !std::ranges::all_of(*input.shape, [](const DeclaredDim& dim) { return dim.size.has_value(); });
  };
  const bool any_free = std::ranges::any_of(inputs, is_free);
  int trials = 0;
  const auto runs = [&](const std::vector<Tensor>& tensors) {
    if (!any_free) return true;
    ++trials;
    Session trial(session.model(), session.threads());
    bounds.Run(trial, tensors);
    return true;
  };
  std::vector<Tensor> random;
  try {
    random = FindSeededInputs(*session.model(), {.batch = 1, .other = 1}, runs);
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    if (trials == 0) throw;
    Fail(
        "{}. That is with free dimensions of 1: no INPUT is given, and no seeded inputs were found that run. Give one, "
        "or set the free dimensions with --dim or --input-shape",
        error.what());
  }
  std::vector<std::string> chosen;
  for (size_t i = 0; i < inputs.size() && trials > 1; ++i) {
    if (is_free(inputs[i])) chosen.push_back(fmt::format("'{}' is {}", inputs[i].name, random[i].shape()));
  }
  const std::string sizes = chosen.empty() ? "free dimensions are 1" : Join(chosen, ", ");
  if (std::ranges::none_of(random, &Tensor::defined)) return {std::move(random), ""};
  return {
      std::move(random),
      fmt::format("no INPUT is given, so the inputs are seeded random values{}",
                  any_free ? fmt::format(", and {} (set free dimensions with --dim or --input-shape)", sizes) : "")};
}

}  // namespace edgeinfer
