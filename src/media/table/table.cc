#include "media/table/table.h"

#include <algorithm>
#include <utility>

#include "base/memory.h"
#include "base/parse.h"
#include "base/text.h"

namespace edgeinfer {
namespace {

// It also bounds the search for a quote that is never closed.
constexpr size_t kLongestRow = 64'000'000;
// The form is found from this many lines, or from fewer long ones.
constexpr int64_t kFormLines = 1000;
constexpr int64_t kLeastFormLines = 10;
constexpr size_t kFormBytes = 500'000;
// A program that writes a whole table pauses for less than a sensor does.
constexpr int kPauseMilliseconds = 100;

// A pause after a title or the header must not end the search for the table's form.
bool EndsWithData(std::string_view lines, const TableHints& hints) {
  if (Trimmed(lines).empty()) return false;
  const std::string_view last = lines.substr(lines.rfind('\n', lines.find_last_not_of(" \t\n")) + 1);
  for (const char separator : {',', ';', '\t', ' '}) {
    std::string_view text = last;
    int64_t line = 0;
    const std::optional<Record> record = TakeRecord(text, line, separator, /*allow_comments=*/true);
    if (record && !record->is_comment && CountNumbers(*record) >= (separator == ' ' ? record->width : 1)) return true;
  }
  return hints.holds_text;
}

}  // namespace

bool LooksLikeTable(ByteSpan start) {
  const std::string_view text = AsText(start);
  const auto is_control = [](char letter) { return static_cast<unsigned char>(letter) < '\t'; };
  return (IsUtf16(start) || std::none_of(text.begin(), text.end(), is_control)) &&
         text.find_first_of(",;\t0123456789") != std::string_view::npos;
}

Table::Table(ByteStream& bytes, TableHints hints) : bytes_(bytes), stream_(bytes), hints_(std::move(hints)) {
  form_ = FindTableForm(FirstLines(), hints_);
  // This fails with the cause: no rows, or an open quote.
  if (form_.column_count == 0) NextRow(/*position_matters=*/false);
}

// Doubling what is held keeps the time for a long row linear.
void Table::ReadMore() {
  text_.erase(0, std::exchange(taken_, 0));
  const size_t held = text_.size();
  RequireMachineCanHold(4 * static_cast<int64_t>(held));
  do {
    ended_ = !stream_.Append(text_);
  } while (!ended_ && text_.size() < 2 * held && bytes_.Arrives(1, /*pause_milliseconds=*/1));
  if (ended_ && !text_.empty() && !text_.ends_with('\n')) text_ += '\n';
}

std::string_view Table::FirstLines() {
  size_t end = 0;
  for (int64_t lines = 0; lines < kFormLines && (lines < kLeastFormLines || end < kFormBytes);) {
    if (const size_t found = text_.find('\n', end); found != std::string::npos) {
      end = found + 1;
      ++lines;
    } else if (ended_ || text_.size() > kLongestRow ||
               (!bytes_.Arrives(1, kPauseMilliseconds) && EndsWithData(unread().substr(0, end), hints_))) {
      break;
    } else {
      ReadMore();
    }
  }
  return unread().substr(0, end);
}

std::optional<Record> Table::NextRecord() {
  while (true) {
    std::string_view rest = unread();
    if (std::optional<Record> record = TakeRecord(rest, line_, form_.separator, !hints_.holds_text)) {
      taken_ = text_.size() - rest.size();
      return record;
    }
    if (ended_ && rest.empty()) return std::nullopt;
    const bool too_long = rest.size() > kLongestRow;
    Require(!(ended_ || too_long) || rest.find('\n') == std::string_view::npos,
            "line {}: a quote is never closed; close or delete it", line_);
    Require(!too_long, "line {} is over the limit of {} for a row", line_, FormatBytes(kLongestRow));
    ReadMore();
  }
}

std::optional<Record> Table::NextRow(bool position_matters) {
  const size_t columns = form_.column_count;
  int64_t missing_line = 0;
  while (std::optional<Record> record = NextRecord()) {
    // pandas and Python's csv write a missing value that is alone in its row as "".
    const bool blank =
        record->width == 0 && !(record->starts_quoted && columns == 1 && record->line > form_.header_line);
    const bool below_header = has_rows_ || (form_.header_line > 0 && record->line > form_.header_line);
    if (blank && below_header && missing_line == 0 && record->cells.size() >= columns) missing_line = record->line;
    const bool above_data = record->line < form_.first_line && !(below_header && record->width == 0);
    const bool is_remark = record->is_comment && (record->width != columns || form_.separator == ' ');
    if (blank || above_data || is_remark) continue;
    if (record->is_comment) record->cells[0].insert(0, "# ");
    Require(!position_matters || missing_line == 0,
            "line {} is empty, and the rows are steps in time; delete it, or write NaN for its values", missing_line);
    Require(record->width <= columns && record->cells.size() >= columns,
            "line {} has {} cell(s), but the table has {} columns; correct or delete that line", record->line,
            record->width, columns);
    has_rows_ = true;
    return record;
  }
  Require(has_rows_ || form_.header_line == 0, "line {} is a header, and no rows follow it", form_.header_line);
  Require(has_rows_, "it has no rows");
  return std::nullopt;
}

bool Table::Pauses() {
  const auto has_line = [&] {
    return unread().find('\n', unread().find_first_not_of(" \t\n")) != std::string_view::npos;
  };
  while (bytes_.is_live() && !ended_ && !has_line() && unread().size() <= kLongestRow) {
    if (!bytes_.Arrives(1, kPauseMilliseconds)) return true;
    ReadMore();
  }
  return false;
}

bool Table::HasColumn(std::string_view name) const {
  return std::any_of(form_.header.begin(), form_.header.end(),
                     [&](const std::string& entry) { return SameName(entry, name); });
}

std::vector<size_t> Table::FindColumns(std::span<const std::string> choices) const {
  const std::vector<std::string>& header = form_.header;
  std::vector<size_t> columns;
  for (const std::string& choice : choices) {
    const size_t before = columns.size();
    const bool exact = std::find(header.begin(), header.end(), choice) != header.end();
    for (size_t column = 0; column < header.size(); ++column) {
      if (exact ? header[column] == choice : SameName(header[column], choice)) columns.push_back(column);
    }
    Require(columns.size() <= before + 1, "several columns are called {}; rename them, or choose by number",
            Quoted(choice));
    if (columns.size() > before) continue;
    const std::vector<std::string_view> ends = Split(choice, '-');
    const std::optional<size_t> first = ParseNumber<size_t>(ends.front());
    const std::optional<size_t> last = ParseNumber<size_t>(ends.back());
    if (ends.size() > 2 || !first || !last || *first < 1 || *first > *last || *last > form_.column_count) {
      const std::span<const std::string> shown = std::span(header).first(std::min<size_t>(header.size(), 20));
      Fail("it has no column {}; it has {} columns{}{}", Quoted(choice), form_.column_count,
           shown.empty() ? ", and no header" : ": ", Join(shown, ", "));
    }
    for (size_t number = *first; number <= *last; ++number) columns.push_back(number - 1);
  }
  return columns;
}

std::string Table::Place(int64_t line, size_t column) const {
  return fmt::format("line {}, column {}{}", line, column + 1,
                     form_.header.empty() ? "" : fmt::format(" ({})", Quoted(form_.header[column])));
}

std::string Table::Summary() const {
  const std::string text = fmt::format("{} column(s) from line {}, ", form_.column_count, form_.first_line);
  if (!form_.header.empty()) return text + fmt::format("under the header on line {}", form_.header_line);
  return text + fmt::format("which is read as data (delete line {} if it is a header)", form_.first_line);
}

}  // namespace edgeinfer
