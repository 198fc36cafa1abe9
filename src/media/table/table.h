// CSV and TSV files, as people and spreadsheets save them, read one row at a time.
#pragma once

#include "media/table/table_form.h"
#include "media/text/text_file.h"

namespace edgeinfer {

// Whether the start of a file is text with separators or digits in it.
bool LooksLikeTable(ByteSpan start);

class Table {
 public:
  // Reads the first lines, to find the separator and the header. The stream must outlive the table.
  Table(ByteStream& bytes, TableHints hints);

  const TableForm& form() const { return form_; }

  // Empty at the end. Blank rows are passed over, unless `position_matters` and one stands for a missing row.
  std::optional<Record> NextRow(bool position_matters);
  // Whether a pipe has no whole row ready, even after a short wait.
  bool Pauses();

  // Each choice is a name in the header, in any letter case, a number from 1, or a range such as 2-5.
  std::vector<size_t> FindColumns(std::span<const std::string> choices) const;
  bool HasColumn(std::string_view name) const;

  // "line 3, column 2 ('height')"
  std::string Place(int64_t line, size_t column) const;
  // What was taken for what.
  std::string Summary() const;

 private:
  std::string_view unread() const { return std::string_view(text_).substr(taken_); }
  void ReadMore();
  std::string_view FirstLines();
  std::optional<Record> NextRecord();

  ByteStream& bytes_;
  TextStream stream_;
  TableHints hints_;
  TableForm form_;

  std::string text_;
  size_t taken_ = 0;
  int64_t line_ = 1;
  bool ended_ = false;
  bool has_rows_ = false;
};

}  // namespace edgeinfer
