#include "pipeline/answers/findings.h"

namespace edgeinfer {
namespace {

template <typename Entry>
Finding FindingOf(size_t item, const Entry& entry, double score, const Rectangle& place = {}) {
  return {item, entry.index, std::optional<std::string>(entry.label).value_or(""), static_cast<float>(score), place};
}

void AppendScores(const Answers& answers, const NamedTensor& output, std::vector<Finding>& findings) {
  const std::vector<std::vector<Ranked>> lists = answers.Rank(output);
  for (size_t item = 0; item < lists.size(); ++item) {
    for (const Ranked& entry : lists[item]) findings.push_back(FindingOf(item, entry, entry.score));
  }
  const Tensor& tensor = output.tensor;
  if (!lists.empty() || !IsFloat(tensor.dtype()) || tensor.count() != answers.item_count()) return;
  for (int64_t item = 0; item < tensor.count(); ++item)
    findings.push_back({static_cast<size_t>(item), 0, output.name, static_cast<float>(tensor.Real(item))});
}

}  // namespace

std::vector<Finding> FindingsOf(const Answers& answers) {
  std::vector<Finding> findings;
  for (size_t item = 0; item < answers.boxes.size(); ++item) {
    for (const Box& box : answers.boxes[item]) findings.push_back(FindingOf(item, box, box.score, box.place));
  }
  for (size_t item = 0; item < answers.masks.size(); ++item) {
    for (const MaskPart& part : answers.masks[item].parts) findings.push_back(FindingOf(item, part, part.share));
  }
  for (size_t item = 0; item < answers.texts.size(); ++item)
    findings.push_back({item, 0, answers.texts[item].text, static_cast<float>(answers.texts[item].score)});
  if (answers.is_decoded()) return findings;
  for (const NamedTensor& output : answers.outputs) AppendScores(answers, output, findings);
  return findings;
}

}  // namespace edgeinfer
