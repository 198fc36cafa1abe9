#include "media/table/table_values.h"

#include <cmath>

#include "media/table/written_number.h"
#include "media/text/parse_number.h"
#include "media/text/text_file.h"

namespace edgeinfer {
namespace {

// Says what "1,234" means, by the table's other numbers or else by its separator.
class DecimalMarks {
 public:
  explicit DecimalMarks(const Table& table) : table_(table) {}

  bool IsDecimal(char mark) {
    if (!surveyed_) Survey();
    if (points_ != commas_) return points_ == (mark == '.');
    Require(!points_ && (mark == ',') == (table_.separator() == ';'),
            "its '{}' may mark decimals or thousands; write it without the mark, or with a fourth decimal", mark);
    return true;
  }

 private:
  void Survey() {
    surveyed_ = true;
    for (size_t row = 0; row < table_.row_count(); ++row) {
      for (size_t column = 0; column < table_.column_count(); ++column) {
        const std::optional<WrittenNumber> number = ParseWrittenNumber(table_.cell(row, column));
        if (number && !number->ambiguous && number->mark != '\0') (number->mark == '.' ? points_ : commas_) = true;
      }
    }
  }

  const Table& table_;
  bool surveyed_ = false;
  bool points_ = false;
  bool commas_ = false;
};

void StoreNumber(std::string_view cell, DecimalMarks& marks, Tensor& values, int64_t i) {
  Require(!cell.empty(), "the cell is empty; fill it in, with NaN if the model takes missing values");
  std::optional<WrittenNumber> number = ParseWrittenNumber(cell);
  Require(number.has_value(), "it is not a number; correct it, or leave the column out with --columns");
  if (number->ambiguous && !marks.IsDecimal(number->mark)) std::erase(number->plain, '.');
  const double real = *ParseNumber<double>(number->plain);
  const std::optional<int64_t> integer = IsFloat(values.dtype()) ? std::nullopt : ParseNumber<int64_t>(number->plain);
  integer ? values.SetInteger(i, *integer) : values.SetReal(i, real);
  const double stored = values.Real(i);
  Require(IsFloat(values.dtype()) ? std::isfinite(stored) == std::isfinite(real) : stored == real, "{} cannot hold it",
          values.dtype());
}

}  // namespace

Tensor TableValues(const Table& table, std::span<const size_t> columns, DType dtype) {
  Require(kAnyType.contains(dtype), "a table cannot become {}", dtype);
  Tensor values(dtype, {static_cast<int64_t>(table.row_count()), std::ssize(columns)});
  DecimalMarks marks(table);
  int64_t i = 0;
  for (size_t row = 0; row < table.row_count(); ++row) {
    for (const size_t column : columns) {
      const std::string_view cell = table.cell(row, column);
      InContext([&] { return table.Place(row, column) + (cell.empty() ? "" : ": " + Quoted(cell)); },
                [&] {
                  if (dtype != DType::kString) return StoreNumber(cell, marks, values, i);
                  Require(IsUtf8(cell), "it is not UTF-8 text; save the file as UTF-8");
                  values.SetText(i, cell);
                });
      ++i;
    }
  }
  return values;
}

}  // namespace edgeinfer
