// What the first lines of a table say about all of it.
#pragma once

#include <span>

#include "media/table/record.h"

namespace edgeinfer {

// What the reader of a table expects of it.
struct TableHints {
  std::vector<std::string> column_names;  // A row that has all of these is the header.
  bool holds_text = false;                // Spaces and '#' are then ordinary letters.
  bool one_column = false;                // "1 234" is then one number.
};

struct TableForm {
  char separator = ',';
  size_t column_count = 0;
  std::vector<std::string> header;  // Empty if there is none.
  int64_t header_line = 0;
  int64_t first_line = 1;  // Of the data. Titles and the header lie above it.
  std::vector<Record> first_rows;
};

// `start` is whole lines.
TableForm FindTableForm(std::string_view start, const TableHints& hints);

}  // namespace edgeinfer
