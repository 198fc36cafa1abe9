#include "media/table/record.h"

#include <algorithm>

#include "base/parse.h"
#include "media/table/written_number.h"
#include "media/text/text_file.h"

namespace edgeinfer {
namespace {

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

}  // namespace

std::optional<Record> TakeRecord(std::string_view& text, int64_t& line, char separator, bool allow_comments) {
  Record record{.line = line, .is_comment = allow_comments && text.starts_with("# ")};
  std::string_view rest = text.substr(record.is_comment ? 1 : 0);
  const char ends[] = {separator, '\n', '\0'};
  for (bool more = true; more;) {
    rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
    std::string& cell = record.cells.emplace_back();
    if (rest.starts_with('"')) {
      const std::optional<std::string> content = TakeQuoted(rest);
      if (!content) return std::nullopt;
      if (record.cells.size() == 1) record.starts_quoted = true;
      cell = Trimmed(*content);
    }
    const size_t end = rest.find_first_of(ends);
    if (end == std::string_view::npos) return std::nullopt;
    cell += Trimmed(rest.substr(0, end));
    if (!cell.empty()) record.width = record.cells.size();
    more = rest[end] == separator;
    rest.remove_prefix(end + 1);
  }
  line += std::count(text.begin(), text.end() - std::ssize(rest), '\n');
  text = rest;
  return record;
}

size_t CountNumbers(const Record& record) {
  return static_cast<size_t>(std::count_if(record.cells.begin(), record.cells.end(), [](const std::string& cell) {
    return ParseWrittenNumber(cell).has_value();
  }));
}

bool SameName(std::string_view a, std::string_view b) { return a.size() == b.size() && Lowercase(a) == Lowercase(b); }

}  // namespace edgeinfer
