// CSV and TSV files, as people and spreadsheets save them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace edgeinfer {

// Whether the start of a file is text with separators in it.
bool LooksLikeTable(ByteSpan start);

// Finds the separator and the header, and leaves out blank rows and what stands above the header.
class Table {
 public:
  // A row that has all of `column_names` is the header. Without one, the first full row is, if it has no number and
  // later rows do.
  explicit Table(ByteSpan bytes, std::span<const std::string> column_names = {});

  char separator() const { return separator_; }
  size_t row_count() const { return records_.size() - first_row_; }
  size_t column_count() const { return column_count_; }
  // Counted from 1, as in an editor.
  int64_t line(size_t row) const { return records_[first_row_ + row].line; }
  std::string_view cell(size_t row, size_t column) const { return Cell(records_[first_row_ + row], column); }
  // Empty if there is none.
  const std::vector<std::string>& header() const { return header_; }

  // Each choice is a name in the header, in any letter case, a number from 1, or a range such as 2-5.
  std::vector<size_t> FindColumns(std::span<const std::string> choices) const;
  bool HasColumn(std::string_view name) const;

  // "line 3, column 2 ('height')"
  std::string Place(size_t row, size_t column) const;
  // What was taken for what.
  std::string Summary() const;

 private:
  struct Record {
    uint32_t line;
    uint32_t first_cell;
    uint32_t cell_count;
    uint32_t width;  // Up to the last cell that is not empty.
  };

  void SplitCells(std::string_view text);
  void ChooseSeparator(std::string_view text);
  size_t UsualWidth() const;
  void FindHeader(std::span<const std::string> column_names);
  std::string_view Cell(const Record& record, size_t column) const;
  bool HasNumber(const Record& record) const;
  bool CountsFromZero(const Record& record, size_t first_column) const;

  char separator_ = ',';
  // Every cell's text, and where each starts. A string per cell would take several times the file's size.
  std::string cells_;
  std::vector<uint32_t> cell_starts_;
  std::vector<Record> records_;
  uint32_t unclosed_quote_line_ = 0;
  std::vector<std::string> header_;
  size_t first_row_ = 0;
  size_t column_count_ = 0;
};

}  // namespace edgeinfer
