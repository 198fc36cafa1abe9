#include "cli/output/result_text.h"

#include "base/text.h"
#include "cli/output/console.h"
#include "cli/output/tensor_text.h"

namespace edgeinfer {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string DescribeRanked(const std::vector<Ranked>& list) {
  Rows rows;
  for (const Ranked& entry : list) rows.push_back({"", fmt::format("{:.4f}", entry.score), entry.label});
  return FormatTable(rows, "lrl");
}

std::string DescribeBoxes(const std::vector<Box>& boxes, bool in_pixels) {
  const auto number = [&](double value) {
    return in_pixels ? fmt::format("{:.0f}", value) : fmt::format("{:.4g}", value);
  };
  const auto point = [&](Point at) { return fmt::format(" ({}, {})", number(at.x), number(at.y)); };
  Rows rows;
  for (const Box& box : boxes) {
    std::string place = fmt::format("({}, {}, {}, {})", number(box.place.left), number(box.place.top),
                                    number(box.place.right), number(box.place.bottom));
    if (box.mask) place += "  area " + number(box.mask->area);
    if (!box.corners.empty()) place += "  corners";
    for (const Point& corner : box.corners) place += point(corner);
    if (!box.keypoints.empty()) place += "  key points";
    for (const Keypoint& keypoint : box.keypoints)
      place += keypoint.score >= kLeastShownKeypoint ? point(keypoint) : " -";
    rows.push_back({"", fmt::format("{:.4f}", box.score), box.label, place});
  }
  return fmt::format("{} box{}\n", boxes.size(), boxes.size() == 1 ? "" : "es") + FormatTable(rows, "lrll");
}

std::string DescribeDepth(const DepthMap& map) {
  return fmt::format(
      "depth\n  min {:.4g} at ({:.0f}, {:.0f}), median {:.4g}, max {:.4g} at ({:.0f}, {:.0f}), centre {:.4g}\n",
      map.least, map.least_at.x, map.least_at.y, map.median, map.most, map.most_at.x, map.most_at.y, map.centre);
}

std::string DescribeAnswer(const Answers& answers, size_t item) {
  if (!answers.texts.empty()) return OnOneLine(answers.texts[item].text) + "\n";
  if (!answers.depths.empty()) return DescribeDepth(answers.depths[item]);
  if (!answers.boxes.empty()) return DescribeBoxes(answers.boxes[item], answers.items[item].placement.has_value());
  Rows rows;
  for (const MaskPart& part : answers.masks[item].parts)
    rows.push_back({"", fmt::format("{:.1f}%", 100 * part.share), part.label});
  return "mask\n" + FormatTable(rows, "lrl");
}

std::string Title(const Item& item, bool name_file) {
  std::vector<std::string> parts;
  if (name_file) parts.push_back(OnOneLine(item.file));
  if (item.line) parts.push_back(fmt::format("line {}", *item.line));
  if (item.frame) parts.push_back(fmt::format("frame {}", *item.frame));
  if (item.start) parts.push_back(fmt::format("{:.3f} s", *item.start));
  return Join(parts, ", ");
}

// The values on the title's line, and any ranking below it.
std::string DescribeValues(const Answers& answers, size_t item) {
  std::vector<std::string> values;
  std::string rankings;
  for (const NamedTensor& output : answers.OutputsOfItem(item)) {
    const auto lists = answers.ranking.Rank(output);
    for (const std::vector<Ranked>& list : lists) rankings += DescribeRanked(list);
    const std::string shown = lists.empty() ? FirstValues(output.tensor) : "";
    if (lists.empty())
      values.push_back(
          fmt::format(" {} {}", OnOneLine(output.name), output.tensor.count() == 1 ? shown : "[" + shown + "]"));
  }
  return Join(values, ",") + "\n" + rankings;
}

}  // namespace

std::string DescribeOutputs(const Answers& answers) {
  std::string text;
  if (answers.is_decoded()) {
    for (size_t item = 0; item < answers.items.size(); ++item)
      text += (answers.items.size() > 1 ? fmt::format("item {}: ", item) : "") + DescribeAnswer(answers, item);
    return text;
  }
  for (const NamedTensor& output : answers.outputs) {
    text += fmt::format("{}: {}\n", OnOneLine(output.name), output.tensor);
    const auto lists = answers.Rank(output);
    for (size_t item = 0; item < lists.size(); ++item)
      text += (lists.size() > 1 ? fmt::format(" item {}\n", item) : "") + DescribeRanked(lists[item]);
    if (!lists.empty()) continue;
    if (const std::vector<std::string>* keys = answers.ranking.Keys(output.name))
      text += fmt::format("  columns: {}\n", OnOneLine(Join(*keys, ", ")));
    text += DescribeTensor(output.tensor);
  }
  return text;
}

std::string DescribeItems(const Answers& answers, bool name_files) {
  std::string text;
  for (size_t item = 0; item < answers.items.size(); ++item)
    text += Title(answers.items[item], name_files) + ":" +
            (answers.is_decoded() ? " " + DescribeAnswer(answers, item) : DescribeValues(answers, item));
  return text;
}

}  // namespace edgeinfer
