#include "pipeline/answers/answers.h"

#include "pipeline/batch_axis.h"

namespace edgeinfer {

InputSize SizeOfPictureAmong(std::span<const Tensor> inputs) {
  for (const Tensor& input : inputs) {
    if (input.rank() != 4) continue;
    return input.dim(1) <= input.dim(3) ? InputSize{input.dim(3), input.dim(2)} : InputSize{input.dim(2), input.dim(1)};
  }
  return {};
}

RawOutputs::RawOutputs(const Session& session, std::span<const Tensor* const> tensors, const State& state) {
  for (size_t k = 0; k < tensors.size(); ++k) {
    AppendFlattened(outputs_and_state, session.outputs()[k].name, *tensors[k]);
    if (!state.IsOutput(k)) AppendFlattened(outputs, session.outputs()[k].name, *tensors[k]);
  }
  if (outputs.empty()) outputs = outputs_and_state;
}

Answers::Answers(RawOutputs raw, const Inference& inference, const Recipe& recipe, const Ranking& ranking)
    : RawOutputs(std::move(raw)), items(inference.items), restarts(inference.restarts), ranking(ranking) {
  const std::vector<NamedTensor> padded = outputs;
  for (std::vector<NamedTensor>* list : {&outputs, &outputs_and_state}) {
    for (NamedTensor& output : *list) output = ItemsOf(output, inference.batch_size, 0, item_count());
  }
  ranking.RequireScores(OutputsOfItem(0));
  if (!recipe.decode) return;
  InContext([&] { return fmt::format("--decode {}", kDecodingNames[static_cast<size_t>(*recipe.decode)]); },
            [&] { Decode(recipe, padded, inference); });
}

NamedTensor Answers::ItemsOf(const NamedTensor& output, int64_t batch_size, int64_t first, int64_t count) const {
  const auto axis = batch_axes.find(output.name);
  if (axis == batch_axes.end() || count == batch_size) return output;
  const int64_t each = output.tensor.dim(axis->second) / batch_size;
  return {output.name, EntriesOf(output.tensor, first * each, count * each, axis->second)};
}

std::vector<NamedTensor> Answers::OutputsOfItem(size_t item) const {
  std::vector<NamedTensor> parts;
  parts.reserve(outputs.size());
  for (const NamedTensor& output : outputs)
    parts.push_back(ItemsOf(output, item_count(), static_cast<int64_t>(item), 1));
  return parts;
}

std::vector<std::vector<Ranked>> Answers::Rank(const NamedTensor& output) const {
  std::vector<std::vector<Ranked>> lists;
  for (int64_t item = 0; item < item_count() && (item == 0 || !lists.empty()); ++item) {
    for (std::vector<Ranked>& list : ranking.Rank(ItemsOf(output, item_count(), item, 1)))
      lists.push_back(std::move(list));
  }
  return lists;
}

void Answers::Decode(const Recipe& recipe, std::span<const NamedTensor> padded, const Inference& inference) {
  const int64_t batch_size = inference.batch_size;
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
    if (recipe.decode == Decoding::kDepth) {
      decoding = "depth: " + depths.emplace_back(DecodeDepth(OutputsOfItem(item), items[item].placement)).summary;
      continue;
    }
    for (const auto& [name, tensor] : outputs)
      Require(batch_size == 1 || tensor.rank() != 2 || tensor.dim(0) == item_count(),
              "output '{}' ({}) does not keep the items of a batch apart; leave out --batch", name, tensor);
    const std::optional<Placement>& placement = items[item].placement;
    const InputSize input =
        placement ? InputSize{placement->input_width, placement->input_height} : SizeOfPictureAmong(inference.inputs);
    Detections detections = DecodeBoxes(OutputsOfItem(item), recipe, input, placement);
    box_parts = detections.parts;
    boxes.push_back(std::move(detections.boxes));
    decoding = "boxes: " + detections.summary + " (change with --decode, --threshold, --iou)";
  }
}

}  // namespace edgeinfer
