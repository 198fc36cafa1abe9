#include "pipeline/answers/answer_json.h"

#include <algorithm>
#include <cmath>

#include "base/tensor_json.h"

namespace edgeinfer {
namespace {

template <typename Entry, typename Convert>
Json ListOf(const std::vector<Entry>& entries, const Convert& convert) {
  return Json::Array(entries.size(), [&](size_t i) { return convert(entries[i]); });
}

Json RankedAsJson(const std::vector<Ranked>& list) {
  return ListOf(list, [](const Ranked& entry) {
    return Json::Object({{"index", entry.index}, {"label", entry.label}, {"score", entry.score}});
  });
}

Json CoordinatesAsJson(const std::vector<double>& values) {
  return ListOf(values, [](double value) { return static_cast<float>(value); });
}

Json BoxesAsJson(const std::vector<Box>& boxes) {
  return ListOf(boxes, [](const Box& box) {
    const std::vector<double> edges = {box.place.left, box.place.top, box.place.right, box.place.bottom};
    Json::Members members = {
        {"index", box.index}, {"label", box.label}, {"score", box.score}, {"box", CoordinatesAsJson(edges)}};
    if (!box.corners.empty())
      members.emplace_back("corners", ListOf(box.corners, [](const Point& corner) {
                             return CoordinatesAsJson({corner.x, corner.y});
                           }));
    return Json::Object(members);
  });
}

Json ReadingAsJson(const Reading& reading) { return Json::Object({{"text", reading.text}, {"score", reading.score}}); }

Json MaskAsJson(const Mask& mask) {
  return ListOf(mask.parts, [](const MaskPart& part) {
    return Json::Object({{"index", part.index}, {"label", part.label}, {"share", part.share}});
  });
}

Json OutputAsJson(const NamedTensor& output, const Answers& answers) {
  const bool is_state = std::none_of(answers.outputs.begin(), answers.outputs.end(),
                                     [&](const NamedTensor& other) { return other.name == output.name; });
  const bool with_values = !is_state && !answers.is_decoded();
  Json::Members members = TensorAsJson(output, with_values);
  if (!with_values) return Json::Object(members);
  if (const std::vector<std::string>* keys = answers.ranking.Keys(output.name))
    members.emplace_back("keys", Json::Array(*keys));
  if (const auto lists = answers.Rank(output); !lists.empty()) members.emplace_back("top", ListOf(lists, RankedAsJson));
  return Json::Object(members);
}

Json::Members OriginOf(const Item& item, bool name_file) {
  Json::Members members;
  if (name_file) members.emplace_back("file", item.file);
  if (item.line) members.emplace_back("line", item.line);
  if (item.frame) members.emplace_back("frame", item.frame);
  if (item.start) members.insert(members.end(), {{"start", item.start}, {"end", item.end}});
  return members;
}

}  // namespace

Json::Members AnswersAsJson(const Answers& answers, bool name_files) {
  Json::Members members;
  if (!OriginOf(answers.items[0], name_files).empty())
    members.emplace_back(
        "items", ListOf(answers.items, [&](const Item& item) { return Json::Object(OriginOf(item, name_files)); }));
  members.emplace_back("outputs", ListOf(answers.outputs_and_state,
                                         [&](const NamedTensor& output) { return OutputAsJson(output, answers); }));
  if (!answers.boxes.empty()) members.emplace_back("boxes", ListOf(answers.boxes, BoxesAsJson));
  if (!answers.texts.empty()) members.emplace_back("texts", ListOf(answers.texts, ReadingAsJson));
  if (!answers.masks.empty()) members.emplace_back("masks", ListOf(answers.masks, MaskAsJson));
  return members;
}

}  // namespace edgeinfer
