#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/checked.h"
#include "media/table/table_values.h"
#include "media/text/text_file.h"
#include "pipeline/batch_axis.h"
#include "pipeline/inputs/input_shapes.h"
#include "pipeline/inputs/reader.h"

namespace edgeinfer {
namespace {

// How a table's values fill an input.
struct RowShape {
  Shape shape;  // Of one row, with a batch axis of 1 unless the input has none.
  bool batched = true;
  bool whole_table = false;  // The rows are the steps of one sequence.
};

RowShape ShapeOfRow(Shape wanted, int64_t columns) {
  if (wanted.size() < 2 && columns == 1) return {Shape(wanted.size(), 1), !wanted.empty()};
  if (wanted.size() == 1 && (wanted[0] < 0 || wanted[0] == columns)) return {{columns}, /*batched=*/false};
  if (wanted.size() == 3 && wanted[1] != 1 && wanted[2] == columns) return {{}, true, /*whole_table=*/true};
  const bool batched = wanted.size() > 1;
  if (batched) wanted[0] = 1;
  int64_t fixed = 1;
  for (const int64_t size : wanted) fixed = CheckedMul(fixed, std::abs(size));
  int64_t* free = std::find(wanted.begin(), wanted.end(), -1);
  const bool one_free = std::count(wanted.begin(), wanted.end(), -1) == 1;
  Require(fixed == columns || (one_free && fixed > 0 && columns % fixed == 0),
          "it takes {} value(s) from each row, but the table has {} column(s); choose them with --columns", fixed,
          columns);
  if (one_free) *free = columns / fixed;
  std::replace(wanted.begin(), wanted.end(), int64_t{-1}, int64_t{1});
  return {wanted};
}

// Under a header, a first column without a name is the row numbers that pandas and R write.
std::vector<size_t> ChooseColumns(const Table& table, const ReadRequest& request) {
  if (!request.recipe.columns.empty()) return table.FindColumns(request.recipe.columns);
  const bool numbered = table.header().size() > 1 && table.header()[0].empty();
  std::vector<size_t> columns(table.column_count() - (numbered ? 1 : 0));
  std::iota(columns.begin(), columns.end(), numbered ? 1 : 0);
  return columns;
}

class TableReader : public Reader {
 public:
  TableReader(const ReadRequest& request, const Table& table) : path_(request.path) {
    for (size_t row = 0; row < table.row_count(); ++row) lines_.push_back(table.line(row));
    for (const InputInfo* input : request.inputs) {
      ReadRequest single = request;
      single.inputs = {input};
      const std::vector<size_t> columns =
          request.inputs.size() > 1 ? table.FindColumns({&input->name, 1}) : ChooseColumns(table, request);
      shapes_.push_back(InContext([&] { return fmt::format("line {}, {}", table.line(0), single.ForInput()); },
                                  [&] {
                                    return ShapeOfRow(single.WantedShape({-1, -1}), std::ssize(columns));
                                  }));
      values_.push_back(TableValues(table, columns, single.dtype()));
    }
    const size_t left_out =
        table.column_count() -
        std::min(table.column_count(), request.inputs.size() > 1 ? request.inputs.size() : ToSize(values_[0].dim(1)));
    request.Tell(table.Summary() + (left_out > 0 ? fmt::format("; {} column(s) are left out", left_out) : ""));
  }

  Kind kind() const override { return kTable; }

  std::optional<Batch> Next(int64_t most_items) override {
    const int64_t left = std::ssize(lines_) - next_;
    if (left == 0) return std::nullopt;
    const bool whole = std::any_of(shapes_.begin(), shapes_.end(), std::mem_fn(&RowShape::whole_table));
    const bool batched = std::all_of(shapes_.begin(), shapes_.end(), std::mem_fn(&RowShape::batched));
    const int64_t count = whole ? left : !batched ? 1 : most_items == 0 ? left : std::min(most_items, left);
    Batch batch{.stackable = batched, .restarts = next_ == 0};
    for (size_t k = 0; k < values_.size(); ++k) {
      Shape shape = whole ? Shape{1, count, values_[k].dim(1)} : shapes_[k].shape;
      if (!whole && batched) shape[0] = count;
      batch.tensors.push_back(ItemsOf(values_[k], next_, count).Clone().Reshaped(shape));
    }
    for (int64_t row = 0; row < (whole ? 1 : count); ++row)
      batch.items.push_back({.file = path_, .line = lines_[ToSize(next_ + row)]});
    next_ += count;
    return batch;
  }

 private:
  std::string path_;
  std::vector<int64_t> lines_;
  std::vector<RowShape> shapes_;  // Per input, as are the values.
  std::vector<Tensor> values_;
  int64_t next_ = 0;
};

}  // namespace

std::unique_ptr<Reader> OpenTable(const ReadRequest& request, ByteSpan bytes) {
  std::vector<std::string> names = request.recipe.columns;
  if (names.empty() || request.inputs.size() > 1) {
    names.clear();
    for (const InputInfo* input : request.inputs) names.push_back(input->name);
  }
  const Table table(bytes, names);
  for (const InputInfo* input : request.inputs) {
    Require(request.inputs.size() == 1 || table.HasColumn(input->name),
            "input '{}' ({}) is missing; add a column of that name under a header, or give it as '{}=FILE'",
            input->name, *input, input->name);
  }
  return std::make_unique<TableReader>(request, table);
}

}  // namespace edgeinfer
