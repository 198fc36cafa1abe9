// Works out how a table is written, from its first lines.
//   1. The separator is the one that splits the last of those lines. Titles, which come first, may hold any.
//   2. The number of columns is that of the rows which hold the most cells.
//   3. The header is the row with the expected names, or else a full row without numbers above the numbers.
#include "media/table/table_form.h"

#include <algorithm>
#include <map>

#include "base/error.h"

namespace edgeinfer {
namespace {

using Records = std::vector<Record>;

// Without the blank ones.
Records SplitRecords(std::string_view text, char separator, const TableHints& hints) {
  Records records;
  int64_t line = 1;
  while (std::optional<Record> record = TakeRecord(text, line, separator, !hints.holds_text)) {
    if (record->width > 0) records.push_back(std::move(*record));
  }
  return records;
}

size_t NumbersIn(const Records& records) {
  size_t count = 0;
  for (const Record& record : records) count += CountNumbers(record);
  return count;
}

bool IsSplit(const Records& records, char separator) {
  const auto is_split = [&](const Record& record) {
    return record.width > 1 || (separator == ';' && record.cells.size() > 1);
  };
  const auto split = std::count_if(records.begin(), records.end(), is_split);
  return (split > 1 && is_split(records.back())) || 2 * split > std::ssize(records);
}

// Commas come after tabs and semicolons, as they may be decimal marks. But a column of text may hold those too.
char ChooseSeparator(std::string_view text, const TableHints& hints) {
  const Records by_commas = SplitRecords(text, ',', hints);
  for (const char separator : {'\t', ';'}) {
    if (text.find(separator) == std::string_view::npos) continue;
    const Records records = SplitRecords(text, separator, hints);
    if (!IsSplit(records, separator)) continue;
    const bool commas_are_even = std::all_of(by_commas.begin(), by_commas.end(), [&](const Record& record) {
      return record.cells.size() == by_commas.back().cells.size() || CountNumbers(record) == 0;
    });
    if (!commas_are_even || NumbersIn(records) >= NumbersIn(by_commas)) return separator;
  }
  if (hints.holds_text || hints.one_column || IsSplit(by_commas, ',')) return ',';
  const Records by_spaces = SplitRecords(text, ' ', hints);
  const auto is_row = [](const Record& record) { return !record.is_comment && CountNumbers(record) > 1; };
  return std::any_of(by_spaces.begin(), by_spaces.end(), is_row) ? ' ' : ',';
}

size_t UsualWidth(const Records& records) {
  std::map<size_t, size_t> cells_by_width = {{0, 0}};
  for (const Record& record : records) cells_by_width[record.width] += record.is_comment ? 0 : record.width;
  return std::max_element(cells_by_width.rbegin(), cells_by_width.rend(),
                          [](const auto& a, const auto& b) { return a.second < b.second; })
      ->first;
}

bool HasNames(const Record& record, std::span<const std::string> names) {
  const auto has_name = [&](const std::string& name) {
    return CountNumbers({.cells = {name}}) == 0 &&
           std::any_of(record.cells.begin(), record.cells.end(),
                       [&](const std::string& cell) { return SameName(cell, name); });
  };
  return !names.empty() && std::all_of(names.begin(), names.end(), has_name);
}

// pandas calls columns without names 0, 1, 2 and so on.
bool CountsFromZero(const Record& record, size_t first_column) {
  for (size_t column = first_column; column < record.width; ++column) {
    if (record.cells[column] != std::to_string(column - first_column)) return false;
  }
  return record.width > first_column;
}

void RefuseNumberedHeader(const Records& rows) {
  const auto is_decimal = [](const std::string& cell) { return cell.find_first_of(".,") != std::string::npos; };
  Require(rows.size() < 2 || rows[0].width < 3 || !CountsFromZero(rows[0], 0) ||
              !std::all_of(rows[1].cells.begin(), rows[1].cells.end(), is_decimal),
          "line {} may be data, or the header that pandas writes; delete it, or write its first cell as 0.0",
          rows.empty() ? 0 : rows[0].line);
}

// records.end() if there is none.
Records::iterator FindHeader(Records& records, size_t width, const TableHints& hints) {
  const auto is_full = [&](const Record& record) { return record.width >= width && !record.is_comment; };
  const auto full = std::find_if(records.begin(), records.end(), is_full);
  if (full == records.end()) return full;
  const auto numbers = std::find_if(full, records.end(), [](const Record& record) { return CountNumbers(record) > 0; });
  // Further down, a cell may hold a column's name by chance.
  const auto top_end = numbers == records.end() ? full + 1 : std::max(numbers, full + 1);
  const auto named = std::find_if(records.begin(), top_end,
                                  [&](const Record& record) { return HasNames(record, hints.column_names); });
  if (named != top_end) return named;
  if (numbers != full && numbers != records.end()) return full;
  if (full->cells[0].empty() && CountsFromZero(*full, 1)) return full;
  if (full == records.begin()) return records.end();
  const auto above = full - 1;
  const bool from_numpy = above->is_comment && above->width == width && CountNumbers(*above) == 0;
  const bool from_r = above->width + 1 == width && above->starts_quoted && full->starts_quoted && full->cells[0] == "1";
  return from_numpy || from_r ? above : records.end();
}

}  // namespace

TableForm FindTableForm(std::string_view start, const TableHints& hints) {
  constexpr std::string_view kExcelHint = "sep=";
  const bool stated = start.starts_with(kExcelHint) && start.find('\n') == kExcelHint.size() + 1;
  TableForm form{.separator = stated ? start[kExcelHint.size()] : ChooseSeparator(start, hints)};
  Records records = SplitRecords(start, form.separator, hints);
  if (stated && !records.empty() && records[0].line == 1) records.erase(records.begin());
  form.column_count = UsualWidth(records);

  auto first = std::find_if(records.begin(), records.end(), [&](const Record& record) {
    return !record.is_comment && (record.width >= form.column_count || CountNumbers(record) > 0);
  });
  if (const auto header = FindHeader(records, form.column_count, hints); header != records.end()) {
    first = header + 1;
    form.header_line = header->line;
    form.header = header->cells;
    // R's write.table gives the names of the rows no heading, and quotes them.
    if (header->cells.size() + 1 == form.column_count && header->starts_quoted && first != records.end() &&
        first->starts_quoted)
      form.header.insert(form.header.begin(), "");
    Require(form.header.size() >= form.column_count,
            "the header on line {} names {} column(s), but the rows have {}; give every column a name", header->line,
            header->width, form.column_count);
    form.column_count = std::max(form.column_count, header->width);
    form.header.resize(form.column_count);
  }
  form.first_line = first == records.end() ? (records.empty() ? 1 : records.back().line + 1) : first->line;
  form.first_rows.assign(std::make_move_iterator(first), std::make_move_iterator(records.end()));
  if (form.header.empty()) RefuseNumberedHeader(form.first_rows);
  return form;
}

}  // namespace edgeinfer
