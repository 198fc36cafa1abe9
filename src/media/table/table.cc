#include "media/table/table.h"

#include <algorithm>
#include <map>

#include "base/memory.h"
#include "base/text.h"
#include "media/table/written_number.h"
#include "media/text/parse_number.h"
#include "media/text/text_file.h"

namespace edgeinfer {
namespace {

constexpr size_t kLargestFile = 1'000'000'000;

// `text` starts at an opening quote. Empty if that is never closed.
std::optional<std::string> TakeQuoted(std::string_view& text) {
  std::string content;
  do {
    const size_t close = text.find('"', 1);
    if (close == std::string_view::npos) return std::nullopt;
    content.append(text.substr(1, close));
    text.remove_prefix(close + 1);
  } while (text.starts_with('"'));
  content.pop_back();
  return content;
}

bool SameName(std::string_view a, std::string_view b) { return a.size() == b.size() && Lowercase(a) == Lowercase(b); }

}  // namespace

bool LooksLikeTable(ByteSpan start) {
  const std::string_view text = AsText(start);
  const auto is_control = [](char letter) { return static_cast<unsigned char>(letter) < '\t'; };
  return (IsUtf16(start) || std::none_of(text.begin(), text.end(), is_control)) &&
         text.find_first_of(",;\t") != std::string_view::npos;
}

Table::Table(ByteSpan bytes, std::span<const std::string> column_names) {
  Require(bytes.size() <= kLargestFile, "it is over the limit of 1 GB for a table; split it");
  RequireMachineCanHold(4 * static_cast<int64_t>(bytes.size()));
  ChooseSeparator(DecodeText(bytes));
  Require(unclosed_quote_line_ == 0, "line {}: a quote is never closed; close or delete it", unclosed_quote_line_);
  Require(!records_.empty(), "it has no rows");
  FindHeader(column_names);
  Require(row_count() > 0, "line {} is a header, and no rows follow it", records_.back().line);
  for (size_t row = 0; row < row_count(); ++row) {
    const Record& record = records_[first_row_ + row];
    Require(record.width <= column_count_ && record.cell_count >= column_count_,
            "line {} has {} cell(s), but the table has {} columns; correct or delete that line", record.line,
            record.width, column_count_);
  }
}

void Table::SplitCells(std::string_view text) {
  cells_.clear();
  cell_starts_ = {0};
  records_.clear();
  unclosed_quote_line_ = 0;
  const char ends[] = {separator_, '\n', '\0'};
  for (uint32_t line = 1; !text.empty(); ++line) {
    Record record{line, static_cast<uint32_t>(cell_starts_.size() - 1), 0, 0};
    for (bool more = true; more;) {
      text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
      if (text.starts_with('"')) {
        const std::optional<std::string> content = TakeQuoted(text);
        if (!content) {
          unclosed_quote_line_ = line;
          return;
        }
        line += static_cast<uint32_t>(std::count(content->begin(), content->end(), '\n'));
        cells_ += Trimmed(*content);
      }
      const size_t end = std::min(text.find_first_of(ends), text.size());
      cells_ += Trimmed(text.substr(0, end));
      ++record.cell_count;
      if (cells_.size() > cell_starts_.back()) record.width = record.cell_count;
      cell_starts_.push_back(static_cast<uint32_t>(cells_.size()));
      more = end < text.size() && text[end] == separator_;
      text.remove_prefix(std::min(end + 1, text.size()));
    }
    if (record.width > 0) records_.push_back(record);
  }
}

// Commas come last, as they may be decimal marks. Titles may hold any of the three, so the rows below them decide.
void Table::ChooseSeparator(std::string_view text) {
  constexpr std::string_view kExcelHint = "sep=";
  if (text.starts_with(kExcelHint) && text.find('\n') == kExcelHint.size() + 1) {
    separator_ = text[kExcelHint.size()];
    return SplitCells(text.substr(kExcelHint.size() + 1));
  }
  for (const char candidate : {'\t', ';'}) {
    if (text.find(candidate) == std::string_view::npos) continue;
    separator_ = candidate;
    SplitCells(text);
    const auto is_split = [&](const Record& record) {
      return record.width > 1 || (candidate == ';' && record.cell_count > 1);
    };
    const auto split = std::count_if(records_.begin(), records_.end(), is_split);
    const bool last_is_split = split > 1 && is_split(records_.back());
    if (last_is_split || 2 * split > std::ssize(records_)) return;
  }
  separator_ = ',';
  SplitCells(text);
}

// The width of the rows that hold the most cells.
size_t Table::UsualWidth() const {
  std::map<size_t, size_t> cells_by_width;
  for (const Record& record : records_) cells_by_width[record.width] += record.width;
  return std::max_element(cells_by_width.rbegin(), cells_by_width.rend(),
                          [](const auto& a, const auto& b) { return a.second < b.second; })
      ->first;
}

void Table::FindHeader(std::span<const std::string> column_names) {
  column_count_ = UsualWidth();
  const auto has_names = [&](const Record& record) {
    return !column_names.empty() && std::all_of(column_names.begin(), column_names.end(), [&](const std::string& name) {
      for (size_t column = 0; column < record.width; ++column) {
        if (SameName(Cell(record, column), name)) return !ParseWrittenNumber(name);
      }
      return false;
    });
  };
  const auto is_full = [&](const Record& record) { return record.width >= column_count_; };
  const auto has_number = [&](const Record& record) { return HasNumber(record); };
  const auto full = std::find_if(records_.begin(), records_.end(), is_full);
  // Further down, a cell may hold a column's name by chance.
  const auto numbers = std::find_if(full, records_.end(), has_number);
  const auto top_end = numbers == records_.end() ? full + 1 : std::max(numbers, full + 1);
  auto header = std::find_if(records_.begin(), top_end, has_names);
  if (header == top_end) {
    header = records_.end();
    const bool from_pandas = Cell(*full, 0).empty() && CountsFromZero(*full, 1);
    const bool names_numbers = numbers != full && numbers != records_.end();
    if (from_pandas || names_numbers) header = full;
    first_row_ = static_cast<size_t>(std::find_if(records_.begin(), full, has_number) - records_.begin());
  }
  if (header == records_.end()) return;
  first_row_ = static_cast<size_t>(header - records_.begin()) + 1;
  column_count_ = std::max<size_t>(column_count_, header->width);
  for (size_t column = 0; column < column_count_; ++column) header_.emplace_back(Cell(*header, column));
}

std::string_view Table::Cell(const Record& record, size_t column) const {
  if (column >= record.cell_count) return {};
  const size_t cell = record.first_cell + column;
  return std::string_view(cells_).substr(cell_starts_[cell], cell_starts_[cell + 1] - cell_starts_[cell]);
}

bool Table::HasNumber(const Record& record) const {
  for (size_t column = 0; column < record.width; ++column) {
    if (ParseWrittenNumber(Cell(record, column))) return true;
  }
  return false;
}

// pandas names columns 0, 1, 2 and so on.
bool Table::CountsFromZero(const Record& record, size_t first_column) const {
  for (size_t column = first_column; column < record.width; ++column) {
    if (Cell(record, column) != std::to_string(column - first_column)) return false;
  }
  return record.width > 2;
}

bool Table::HasColumn(std::string_view name) const {
  return std::any_of(header_.begin(), header_.end(), [&](const std::string& entry) { return SameName(entry, name); });
}

std::vector<size_t> Table::FindColumns(std::span<const std::string> choices) const {
  std::vector<size_t> columns;
  for (const std::string& choice : choices) {
    const size_t before = columns.size();
    const bool exact = std::find(header_.begin(), header_.end(), choice) != header_.end();
    for (size_t column = 0; column < header_.size(); ++column) {
      if (exact ? header_[column] == choice : SameName(header_[column], choice)) columns.push_back(column);
    }
    Require(columns.size() <= before + 1, "several columns are called {}; rename them, or choose by number",
            Quoted(choice));
    if (columns.size() > before) continue;
    const std::vector<std::string_view> ends = Split(choice, '-');
    const std::optional<size_t> first = ParseNumber<size_t>(ends.front());
    const std::optional<size_t> last = ParseNumber<size_t>(ends.back());
    if (ends.size() > 2 || !first || !last || *first < 1 || *first > *last || *last > column_count_) {
      const std::span<const std::string> shown = std::span(header_).first(std::min<size_t>(header_.size(), 20));
      Fail("it has no column {}; it has {} columns{}{}", Quoted(choice), column_count_,
           shown.empty() ? ", and no header" : ": ", Join(shown, ", "));
    }
    for (size_t number = *first; number <= *last; ++number) columns.push_back(number - 1);
  }
  return columns;
}

std::string Table::Place(size_t row, size_t column) const {
  return fmt::format("line {}, column {}{}", line(row), column + 1,
                     header_.empty() ? "" : fmt::format(" ({})", Quoted(header_[column])));
}

std::string Table::Summary() const {
  std::string text = fmt::format("{} row(s) of {} column(s) from line {}, ", row_count(), column_count_, line(0));
  if (!header_.empty()) return text + fmt::format("under the header on line {}", records_[first_row_ - 1].line);
  const Record& first = records_[first_row_];
  if (HasNumber(first) && !CountsFromZero(first, 0)) return text + "with no header";
  return text + fmt::format("which is read as data (delete line {} if it is a header)", first.line);
}

}  // namespace edgeinfer
