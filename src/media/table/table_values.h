// From a table's cells to the elements of a tensor.
#pragma once

#include "base/tensor.h"
#include "media/table/table.h"
#include "media/table/written_number.h"

namespace edgeinfer {

// Reads chosen columns as one type. What "1,234" means in a column depends on that column alone.
class TableValues {
 public:
  TableValues(const Table& table, std::span<const size_t> columns, DType dtype);

  int64_t width() const { return std::ssize(columns_); }

  // Fills row `index` of `values`, which is [rows, width()]. Fails, naming the line, on a cell that the type cannot
  // hold or that could mean two numbers.
  void Store(const Record& row, Tensor& values, int64_t index);

 private:
  struct Column {
    size_t index;
    // The decimal marks of its unambiguous numbers.
    bool has_points = false;
    bool has_commas = false;
    // What an ambiguous number was read with, and the line of the first.
    char assumed_mark = '\0';
    int64_t assumed_line = 0;

    void Observe(const WrittenNumber& number);
    bool Has(char mark) const { return mark == '.' ? has_points : has_commas; }
  };

  char DecimalMark(const Column& column, char written) const;
  void StoreNumber(const Record& row, Column& column, Tensor& values, int64_t i);

  const Table& table_;
  std::vector<Column> columns_;
};

}  // namespace edgeinfer
