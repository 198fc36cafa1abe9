#include "pipeline/answers/preset_trial.h"

#include <algorithm>

#include "pipeline/answers/ranking.h"
#include "pipeline/batch_axis.h"
#include "runtime/input_shapes.h"

namespace edgeinfer {
namespace {

// Empty if no output is a list of scores. Logits of different presets cannot be compared, but probabilities can.
std::string BestClass(const Session& session, std::span<const Tensor* const> outputs, const Labels& labels) {
  for (size_t k = 0; k < outputs.size(); ++k) {
    const Tensor& output = *outputs[k];
    if (!IsFloat(output.dtype()) || output.count() == 0) continue;
    const NamedTensor scores{session.outputs()[k].name, output.rank() > 1 ? EntriesOf(output, 0, 1) : output};
    const Labels names = ClassNames(labels, scores.tensor.count()).value_or(Labels());
    const auto lists = Ranking({.labels = names, .top = 1, .probabilities = true}, {}, session.outputs()).Rank(scores);
    if (!lists.empty()) return fmt::format("{:5.1f}%  {}", 100 * lists[0][0].score, lists[0][0].label);
  }
  return "";
}

}  // namespace

std::string TryPresets(const UnknownNormalization& unknown, Feed& feed, Session& session, const Recipe& recipe,
                       const PipelineOptions& options) {
  const auto may_be_scores = [](const OutputInfo& output) { return !output.shape || IsDeclaredAsList(output); };
  if (recipe.decode || std::none_of(session.outputs().begin(), session.outputs().end(), may_be_scores)) return "";
  std::string lines;
  for (const auto& [preset, batch] : unknown.by_preset) {
    try {
      const std::string best = BestClass(session, options.Run(session, feed.Assemble({batch}).inputs), recipe.labels);
      if (best.empty()) return "";
      lines += fmt::format("\n  --normalize {:<8}  {}", preset, best);
    } catch (const Error&) {
      return "";  // The missing flag is still the first thing to mend.
    }
  }
  return lines.empty() ? "" : "\n  the model would answer:" + lines;
}

}  // namespace edgeinfer
