#include "pipeline/answers/results.h"

#include "pipeline/batch_axis.h"

namespace edgeinfer {

RunResults::RunResults(const Session& session, const Inference& inference, std::span<const Tensor* const> tensors,
                       const State& state, const Recipe& recipe, const Ranking& ranking)
    : items(inference.items), ranking(ranking) {
  std::vector<NamedTensor> padded;
  for (size_t k = 0; k < tensors.size(); ++k) {
    AppendFlattened(outputs_and_state, session.outputs()[k].name, *tensors[k]);
    if (!state.IsOutput(k)) AppendFlattened(padded, session.outputs()[k].name, *tensors[k]);
  }
  if (padded.empty()) padded = outputs_and_state;
  outputs = OutputsOfItems(padded, inference.batch_size, 0, item_count());
  outputs_and_state = OutputsOfItems(outputs_and_state, inference.batch_size, 0, item_count());
  ranking.RequireScores(outputs, item_count());
  if (!recipe.decode) return;
  InContext(
      [&] {
        return fmt::format("{}: --decode {}", session.source().name(),
                           kDecodingNames[static_cast<size_t>(*recipe.decode)]);
      },
      [&] { Decode(recipe, padded, inference.batch_size); });
}

std::vector<NamedTensor> RunResults::OutputsOfItem(size_t item) const {
  return OutputsOfItems(outputs, item_count(), static_cast<int64_t>(item), 1);
}

void RunResults::Decode(const Recipe& recipe, std::span<const NamedTensor> padded, int64_t batch_size) {
  if (recipe.decode == Decoding::kCtc) {
    Readings readings = DecodeCtc(padded, batch_size, recipe.labels);
    texts = std::move(readings.items);
    texts.resize(items.size());
    decoding = "text: " + readings.summary + " (change with a line <blank> in --labels)";
    return;
  }
  for (size_t item = 0; item < items.size(); ++item) {
    if (recipe.decode == Decoding::kMask) {
      decoding = "mask: " + masks.emplace_back(DecodeMask(OutputsOfItem(item), recipe, items[item].placement)).summary;
      continue;
    }
    for (const auto& [name, tensor] : outputs)
      Require(batch_size == 1 || tensor.rank() != 2 || tensor.dim(0) == item_count(),
              "output '{}' ({}) does not keep the items of a batch apart; leave out --batch", name, tensor);
    Detections detections = DecodeBoxes(OutputsOfItem(item), recipe, items[item].placement);
    boxes.push_back(std::move(detections.boxes));
    decoding = "boxes: " + detections.summary + " (change with --decode, --threshold, --iou)";
  }
}

}  // namespace edgeinfer
