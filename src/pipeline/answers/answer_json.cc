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

Json PointAsJson(const Point& point) { return CoordinatesAsJson({point.x, point.y}); }
Json PolygonAsJson(const std::vector<Point>& points) { return ListOf(points, PointAsJson); }
Json EdgesAsJson(const Rectangle& box) { return CoordinatesAsJson({box.left, box.top, box.right, box.bottom}); }

Json BoxesAsJson(const std::vector<Box>& boxes) {
  return ListOf(boxes, [](const Box& box) {
    Json::Members members = {
        {"index", box.index}, {"label", box.label}, {"score", box.score}, {"box", EdgesAsJson(box.place)}};
    if (!box.corners.empty()) members.emplace_back("corners", PolygonAsJson(box.corners));
    if (!box.keypoints.empty())
      members.emplace_back("keypoints", ListOf(box.keypoints, [](const Keypoint& point) {
                             return CoordinatesAsJson({point.x, point.y, point.score});
                           }));
    if (box.mask) {
      members.emplace_back("area", static_cast<float>(box.mask->area));
      members.emplace_back("outlines", ListOf(box.mask->Outlines(), PolygonAsJson));
    }
    return Json::Object(members);
  });
}

Json DepthAsJson(const DepthMap& map) {
  return Json::Object({{"min", map.least},
                       {"median", map.median},
                       {"max", map.most},
                       {"centre", map.centre},
                       {"min_at", PointAsJson(map.least_at)},
                       {"max_at", PointAsJson(map.most_at)},
                       {"box", EdgesAsJson(map.place)}});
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
  if (is_state || (answers.is_decoded() && answers.depths.empty()))
    return Json::Object(TensorAsJson(output, /*with_values=*/false));
  const auto lists = answers.Rank(output);
  Json::Members members =
      TensorAsJson(output, /*with_values=*/!answers.is_brief || (lists.empty() && answers.depths.empty()));
  if (const std::vector<std::string>* keys = answers.ranking.Keys(output.name))
    members.emplace_back("keys", Json::Array(*keys));
  if (!lists.empty()) members.emplace_back("top", ListOf(lists, RankedAsJson));
  return Json::Object(members);
}

Json::Members OriginOf(const Item& item, bool name_file) {
  Json::Members members;
  if (name_file) members.emplace_back("file", item.file);
  if (item.line) members.emplace_back("line", item.line);
  if (item.frame) members.emplace_back("frame", item.frame);
  if (item.time) members.insert(members.end(), {{"time", item.time}, {"dropped", item.dropped}});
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
  if (!answers.depths.empty()) members.emplace_back("depths", ListOf(answers.depths, DepthAsJson));
  return members;
}

}  // namespace edgeinfer
