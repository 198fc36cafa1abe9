#include <algorithm>

#include "base/parse.h"
#include "base/tensor_json.h"
#include "base/text.h"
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
  int place = 0;
  for (const std::vector<Ranked>& list : lists) {
    for (const Ranked& entry : list) {
      row.AddText(fmt::format("{} label {}", name, ++place), entry.label);
      row.Add(fmt::format("{} score {}", name, place), entry.score);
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
std::vector<Row> BoxRows(const Row& origin, const std::vector<Box>& boxes) {
  std::vector<Row> rows;
  for (const Box& box : boxes.empty() ? std::vector<Box>(1) : boxes) {
    Row& row = rows.emplace_back(origin);
    row.AddText("label", box.label);
    row.Add("score", box.score);
    row.Add("left", static_cast<float>(box.place.left));
    row.Add("top", static_cast<float>(box.place.top));
    row.Add("right", static_cast<float>(box.place.right));
    row.Add("bottom", static_cast<float>(box.place.bottom));
    if (boxes.empty()) std::fill(row.cells.begin() + std::ssize(origin.cells), row.cells.end(), "");
  }
  return rows;
}

std::vector<Row> RowsOfItem(const Answers& answers, size_t item) {
  Row row = Origin(answers.items[item]);
  if (!answers.boxes.empty()) return BoxRows(row, answers.boxes[item]);
  if (!answers.masks.empty()) {
    std::vector<Row> rows;
    for (const MaskPart& part : answers.masks[item].parts) {
      rows.emplace_back(row).AddText("label", part.label);
      rows.back().Add("share", part.share);
    }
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

// The file takes its name with the first rows, and then grows, so that a kill loses no row that was answered.
class ResultTable : public ResultFile {
 public:
  ResultTable(const std::string& path, char separator) : path_(path), separator_(1, separator), file_(path) {}

  void Add(const Answers& answers) override {
    const bool first = columns_.empty();
    std::string text;
    for (size_t item = 0; item < answers.items.size(); ++item) {
      for (const Row& row : RowsOfItem(answers, item)) {
        if (columns_.empty()) text += Join(columns_ = row.columns, separator_) + "\n";
        Require(row.columns == columns_, "{}: the results of {} need other columns than those before; use --json",
                path_, NameOfFile(answers.items[item].file));
        text += Join(row.cells, separator_) + "\n";
      }
    }
    file_.Write(AsBytes(text));
    if (first && !columns_.empty()) file_.Commit();
  }

 private:
  std::string path_;
  std::string separator_;
  AtomicFile file_;
  std::vector<std::string> columns_;
};

}  // namespace

std::unique_ptr<ResultFile> OpenResultTable(const std::string& path, char separator) {
  return std::make_unique<ResultTable>(path, separator);
}

}  // namespace edgeinfer
