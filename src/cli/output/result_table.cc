#include <algorithm>

#include "base/parse.h"
#include "base/tensor_json.h"
#include "base/text.h"
#include "cli/output/log_file.h"
#include "cli/output/result_file.h"
#include "media/text/text_file.h"
#include "pipeline/answers/answer_json.h"

namespace edgeinfer {
namespace {

// A spreadsheet would run the first kind as a formula, and make a number, a date or a truth value of the rest.
bool NeedsApostrophe(std::string_view text) {
  const std::string word = Lowercase(Trimmed(text));
  if (word.empty()) return false;
  if (std::string_view("=+-@\r").find(word[0]) != std::string_view::npos || text[0] == '\t') return true;
  const bool numeric = word.find_first_not_of("0123456789 .,:/-+e%$()") == std::string::npos &&
                       word.find_first_of("0123456789") != std::string::npos;
  return numeric || word == "true" || word == "false";
}

std::string TextCell(std::string_view text) {
  std::string cell = NeedsApostrophe(text) ? "'" : "";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return text.find_first_of("\",;\t\r\n") == std::string_view::npos ? cell : '"' + cell + '"';
}

struct Row {
  template <typename Number>
  void Add(std::string_view column, Number number) {
    AddCell(column, fmt::format("{}", number));
  }
  void AddText(std::string_view column, std::string_view text) { AddCell(column, TextCell(text)); }
  void AddCell(std::string_view column, std::string cell) {
    columns.push_back(TextCell(column));
    cells.push_back(std::move(cell));
  }

  void AddPoint(std::string_view name, Point point) {
    Add(fmt::format("{} x", name), static_cast<float>(point.x));
    Add(fmt::format("{} y", name), static_cast<float>(point.y));
  }
  void BlankFrom(size_t column) { std::fill(cells.begin() + static_cast<ptrdiff_t>(column), cells.end(), ""); }

  std::vector<std::string> columns;
  std::vector<std::string> cells;
};

Row Origin(const Item& item) {
  Row row;
  if (!item.file.empty()) row.AddText("file", item.file);
  if (item.line) row.Add("line", *item.line);
  if (item.frame) row.Add("frame", *item.frame);
  if (item.start) row.Add("start", *item.start);
  if (item.end) row.Add("end", *item.end);
  return row;
}

void AddOutput(Row& row, const NamedTensor& output, const Ranking& ranking) {
  const auto& [name, tensor] = output;
  const auto lists = ranking.Rank(output);
  const auto most_places = static_cast<size_t>(ranking.MostPlaces(output));
  int place = 0;
  for (const std::vector<Ranked>& list : lists) {
    for (size_t k = 0; k < most_places; ++k) {
      const size_t first = row.cells.size();
      const Ranked entry = k < list.size() ? list[k] : Ranked();
      row.AddText(fmt::format("{} label {}", name, ++place), entry.label);
      row.Add(fmt::format("{} score {}", name, place), entry.score);
      if (k >= list.size()) row.BlankFrom(first);
    }
  }
  const std::vector<std::string>* keys = ranking.Keys(name);
  for (int64_t i = 0; lists.empty() && i < tensor.count(); ++i) {
    const std::string column =
        tensor.count() == 1 ? name
                            : fmt::format("{}[{}]", name,
                                          keys != nullptr && i < std::ssize(*keys) ? (*keys)[static_cast<size_t>(i)]
                                                                                   : std::to_string(i));
    if (tensor.dtype() == DType::kString) {
      row.AddText(column, tensor.Text(i));
    } else {
      const std::string number = ElementAsJson(tensor, i).text();
      row.AddCell(column, number == "null" ? TextCell(fmt::format("{}", tensor.Real(i))) : number);
    }
  }
}

// An item without boxes still gets a row, of empty cells.
std::vector<Row> BoxRows(const Row& origin, const std::vector<Box>& boxes, const BoxParts& parts) {
  const Box blank{.corners = std::vector<Point>(parts.corners ? 4 : 0),
                  .keypoints = std::vector<Keypoint>(static_cast<size_t>(parts.keypoints))};
  std::vector<Row> rows;
  for (const Box& box : boxes.empty() ? std::span(&blank, 1) : std::span(boxes)) {
    Row& row = rows.emplace_back(origin);
    row.AddText("label", box.label);
    row.Add("score", box.score);
    row.Add("left", static_cast<float>(box.place.left));
    row.Add("top", static_cast<float>(box.place.top));
    row.Add("right", static_cast<float>(box.place.right));
    row.Add("bottom", static_cast<float>(box.place.bottom));
    for (size_t k = 0; k < box.corners.size(); ++k) row.AddPoint(fmt::format("corner {}", k + 1), box.corners[k]);
    for (size_t k = 0; k < box.keypoints.size(); ++k) {
      row.AddPoint(fmt::format("keypoint {}", k + 1), box.keypoints[k]);
      row.Add(fmt::format("keypoint {} score", k + 1), box.keypoints[k].score);
    }
    if (parts.mask) row.Add("area", box.mask ? static_cast<float>(box.mask->area) : 0);
    if (boxes.empty()) row.BlankFrom(origin.cells.size());
  }
  return rows;
}

std::vector<Row> RowsOfItem(const Answers& answers, size_t item) {
  Row row = Origin(answers.items[item]);
  if (!answers.boxes.empty()) return BoxRows(row, answers.boxes[item], answers.box_parts);
  if (!answers.depths.empty()) {
    const DepthMap& map = answers.depths[item];
    for (const auto& [name, value] :
         {std::pair("min", map.least), {"median", map.median}, {"max", map.most}, {"centre", map.centre}})
      row.Add(name, value);
    row.AddPoint("min", map.least_at);
    row.AddPoint("max", map.most_at);
    return {row};
  }
  if (!answers.masks.empty()) {
    std::vector<Row> rows;
    const std::vector<MaskPart>& parts = answers.masks[item].parts;
    for (const MaskPart& part : parts.empty() ? std::vector<MaskPart>(1) : parts) {
      rows.emplace_back(row).AddText("label", part.label);
      rows.back().Add("share", part.share);
    }
    if (parts.empty()) rows[0].BlankFrom(row.cells.size());
    return rows;
  }
  if (!answers.texts.empty()) {
    row.AddText("text", answers.texts[item].text);
    row.Add("score", answers.texts[item].score);
    return {row};
  }
  for (const NamedTensor& output : answers.OutputsOfItem(item)) AddOutput(row, output, answers.ranking);
  return {row};
}

class ResultTable : public ResultFile {
 public:
  ResultTable(const std::string& path, char separator, bool append)
      : path_(path), separator_(1, separator), file_(path, append) {}

  void Add(const Answers& answers) override {
    std::string text;
    for (size_t index = 0; index < answers.items.size(); ++index) {
      const Item& item = answers.items[index];
      for (Row& row : RowsOfItem(answers, index)) {
        if (item.time) row.Add("time", *item.time);
        if (item.dropped) row.Add("dropped", *item.dropped);
        if (columns_.empty()) file_.SetHeader(Join(columns_ = row.columns, separator_));
        Require(row.columns == columns_, "{}: the results of {} need other columns than those before; use --json",
                path_, NameOfFile(item.file));
        text += Join(row.cells, separator_) + "\n";
      }
    }
    if (!text.empty()) file_.Write(text);
  }

 private:
  std::string path_;
  std::string separator_;
  LogFile file_;
  std::vector<std::string> columns_;
};

}  // namespace

std::unique_ptr<ResultFile> OpenResultTable(const std::string& path, char separator, bool append) {
  return std::make_unique<ResultTable>(path, separator, append);
}

}  // namespace edgeinfer
