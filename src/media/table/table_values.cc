#include "media/table/table_values.h"

#include <algorithm>
#include <cmath>

#include "base/parse.h"

namespace edgeinfer {
namespace {

char OtherMark(char mark) { return mark == '.' ? ',' : '.'; }

}  // namespace

void TableValues::Column::Observe(const WrittenNumber& number) {
  if (!number.ambiguous && number.mark != '\0') (number.mark == '.' ? has_points : has_commas) = true;
}

TableValues::TableValues(const Table& table, std::span<const size_t> columns, DType dtype) : table_(table) {
  Require(kAnyType.contains(dtype), "a table cannot become {}", dtype);
  for (const size_t index : columns) {
    Column& column = columns_.emplace_back(Column{index});
    for (const Record& row : table.form().first_rows) {
      if (index >= row.cells.size() || row.is_comment) continue;
      if (const std::optional<WrittenNumber> number = ParseWrittenNumber(row.cells[index])) column.Observe(*number);
    }
  }
}

// For a number such as "1,234": the mark of the column's other numbers, or else the usual one for the separator.
char TableValues::DecimalMark(const Column& column, char written) const {
  if (column.has_points != column.has_commas) return column.has_points ? '.' : ',';
  const char separator = table_.form().separator;
  const char usual = separator == ';' ? ',' : '.';
  const auto contradicts = [&](const Column& other) { return other.Has(OtherMark(usual)); };
  const bool doubted =
      column.assumed_mark == '\0' && separator != ',' && std::any_of(columns_.begin(), columns_.end(), contradicts);
  Require(written == usual && !column.has_points && !doubted,
          "its '{}' may mark decimals or thousands; write it without the mark, or with a fourth decimal", written);
  return usual;
}

void TableValues::StoreNumber(const Record& row, Column& column, Tensor& values, int64_t i) {
  const std::string& cell = row.cells[column.index];
  Require(!cell.empty(), "the cell is empty; fill it in, with NaN if the model takes missing values");
  std::optional<WrittenNumber> number = ParseWrittenNumber(cell);
  Require(number.has_value(), "it is not a number; correct it, or leave the column out with --columns");
  column.Observe(*number);
  Require(column.assumed_mark == '\0' || !column.Has(OtherMark(column.assumed_mark)),
          "it has another decimal mark than line {} was read with; write the column in one way", column.assumed_line);
  if (number->ambiguous) {
    column.assumed_mark = DecimalMark(column, number->mark);
    if (column.assumed_line == 0) column.assumed_line = row.line;
    if (column.assumed_mark != number->mark) std::erase(number->plain, '.');
  }
  const double real = *ParseNumber<double>(number->plain);
  const std::optional<int64_t> integer = IsFloat(values.dtype()) ? std::nullopt : ParseNumber<int64_t>(number->plain);
  integer ? values.SetInteger(i, *integer) : values.SetReal(i, real);
  const double stored = values.Real(i);
  Require(IsFloat(values.dtype()) ? std::isfinite(stored) == std::isfinite(real) : stored == real, "{} cannot hold it",
          values.dtype());
}

void TableValues::Store(const Record& row, Tensor& values, int64_t index) {
  int64_t i = index * width();
  for (Column& column : columns_) {
    const std::string& cell = row.cells[column.index];
    InContext([&] { return table_.Place(row.line, column.index) + (cell.empty() ? "" : ": " + Quoted(cell)); },
              [&] {
                if (values.dtype() != DType::kString) return StoreNumber(row, column, values, i);
                Require(IsUtf8(cell), "it is not UTF-8 text; save the file as UTF-8");
                values.SetText(i, cell);
              });
    ++i;
  }
}

}  // namespace edgeinfer
