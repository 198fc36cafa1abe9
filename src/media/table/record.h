// One row of a CSV or TSV file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace edgeinfer {

struct Record {
  int64_t line = 0;  // Where it begins, counted from 1 as in an editor.
  std::vector<std::string> cells;
  size_t width = 0;  // Up to the last cell that is not empty.
  bool starts_quoted = false;
  bool is_comment = false;  // It begins with "# ", as NumPy writes a header. Its cells are what follows that.
};

// Takes the record that `text` starts with, and advances `line`. Empty if no line end completes it. A separator of ' '
// stands for any run of spaces.
std::optional<Record> TakeRecord(std::string_view& text, int64_t& line, char separator, bool allow_comments);

size_t CountNumbers(const Record& record);

// Names of columns are compared without regard to letter case.
bool SameName(std::string_view a, std::string_view b);

}  // namespace edgeinfer
