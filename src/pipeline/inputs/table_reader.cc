#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/checked.h"
#include "media/table/table_values.h"
#include "media/text/text_file.h"
#include "pipeline/batch_axis.h"
#include "pipeline/inputs/row_windows.h"
#include "runtime/input_shapes.h"

namespace edgeinfer {
namespace {

// A larger table runs in parts, so that memory does not grow with it.
constexpr int64_t kMostRowsPerBatch = 16384;
constexpr int64_t kMostCellsPerBatch = 4'000'000;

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
std::vector<size_t> OwnColumns(const Table& table, const ReadRequest& request) {
  if (!request.recipe.columns.empty()) return table.FindColumns(request.recipe.columns);
  const TableForm& form = table.form();
  const bool numbered = form.header.size() > 1 && form.header[0].empty();
  std::vector<size_t> columns(form.column_count - (numbered ? 1 : 0));
  std::iota(columns.begin(), columns.end(), numbered ? 1 : 0);
  return columns;
}

// In a series, the first header says which names are used, and in what order.
std::vector<size_t> ChooseColumns(const Table& table, const ReadRequest& request) {
  std::vector<size_t> columns = OwnColumns(table, request);
  if (!request.in_series || table.form().header.empty()) return columns;
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const size_t column : columns) names.push_back(table.form().header[column]);
  std::vector<std::string>& earlier = request.series.column_names;
  if (earlier.empty()) earlier = names;
  if (names == earlier) return columns;
  for (const std::string& name : earlier)
    Require(table.HasColumn(name), "its header has no column {}, as the first table's has; give them the same names",
            Quoted(name));
  return table.FindColumns(earlier);
}

TableHints HintsFor(const ReadRequest& request) {
  TableHints hints{request.inputs.size() > 1 ? std::vector<std::string>() : request.recipe.columns};
  const bool by_input = hints.column_names.empty();
  for (const InputInfo* input : request.inputs) {
    if (by_input) hints.column_names.push_back(input->name);
    hints.holds_text = hints.holds_text || input->dtype == DType::kString;
  }
  const Shape wanted = request.WantedShape({-1, -1});
  hints.one_column = by_input && request.inputs.size() == 1 && wanted.size() > 1 &&
                     std::all_of(wanted.begin() + 1, wanted.end(), [](int64_t size) { return size == 1; });
  return hints;
}

class TableReader : public Reader {
 public:
  TableReader(const ReadRequest& request, std::unique_ptr<ByteStream> stream)
      : path_(request.path), stream_(std::move(stream)), table_(*stream_, HintsFor(request)) {
    for (const InputInfo* input : request.inputs) AddInput(request, *input);
    position_matters_ =
        whole_ || HasRowWindow(request) || !request.recipe.state.empty() ||
        (parts_.size() == 1 && parts_[0].row_shape.size() == 1 && parts_[0].dtype != DType::kString && batched_);
    const int64_t left_out = static_cast<int64_t>(table_.form().column_count) - cells_per_row_;
    request.Tell(table_.Summary() + (left_out > 0 ? fmt::format("; {} column(s) are left out", left_out) : ""));
  }

  Kind kind() const override { return kTable; }
  bool is_live() const override { return stream_->is_live() && !whole_; }

  std::optional<Batch> Next(int64_t most_items) override {
    const bool chooses_size = !whole_ && batched_ && most_items == 0;
    const int64_t most = whole_         ? INT64_MAX
                         : !batched_    ? 1
                         : chooses_size ? std::clamp<int64_t>(kMostCellsPerBatch / cells_per_row_, 1, kMostRowsPerBatch)
                                        : most_items;
    Batch batch{.stackable = batched_, .restarts = !has_begun_};
    int64_t count = 0;
    while (count < most && Fetch()) {
      for (Part& part : parts_) part.Store(*next_, count);
      if (!whole_ || count == 0) batch.items.push_back({.file = path_, .line = next_->line});
      next_.reset();
      ++count;
      if (!chooses_size) continue;
      batch.is_part = table_.Pauses() || (count == most && Fetch());
      if (batch.is_part) break;
    }
    if (count == 0) return std::nullopt;
    batch.is_part = chooses_size && (batch.is_part || has_begun_);
    has_begun_ = true;
    for (const Part& part : parts_) {
      Shape shape = whole_ ? Shape{1, count, part.values.width()} : part.row_shape;
      if (!whole_ && batched_) shape[0] = count;
      batch.tensors.push_back(EntriesOf(part.rows, 0, count).Clone().Reshaped(shape));
    }
    return batch;
  }

 private:
  // The columns of one input.
  struct Part {
    TableValues values;
    DType dtype;
    Shape row_shape;
    Tensor rows;  // With room for more.

    void Store(const Record& row, int64_t index) {
      if (!rows.defined()) rows = Tensor::Zeros(dtype, {1, values.width()});
      if (index == rows.dim(0)) rows = Stacked({&rows, 1}, 2 * index);
      values.Store(row, rows, index);
    }
  };

  void AddInput(const ReadRequest& request, const InputInfo& input) {
    const bool by_name = request.inputs.size() > 1;
    Require(!by_name || table_.HasColumn(input.name),
            "input '{}' ({}) is missing; add a column of that name under a header, or give it as '{}=FILE'", input.name,
            input, input.name);
    ReadRequest single = request;
    single.inputs = {&input};
    const std::vector<size_t> columns = by_name ? table_.FindColumns({&input.name, 1}) : ChooseColumns(table_, request);
    const RowShape shape = InContext(
        [&] { return fmt::format("line {}, {}", table_.form().first_line, single.ForInput()); },
        [&] {
          return ShapeOfRow(HasRowWindow(request) ? Shape{-1, -1} : single.WantedShape({-1, -1}), std::ssize(columns));
        });
    parts_.push_back({TableValues(table_, columns, single.dtype()), single.dtype(), shape.shape});
    whole_ = whole_ || shape.whole_table;
    batched_ = batched_ && shape.batched;
    cells_per_row_ += std::ssize(columns);
  }

  bool Fetch() {
    if (!next_) next_ = table_.NextRow(position_matters_);
    return next_.has_value();
  }

  std::string path_;
  std::unique_ptr<ByteStream> stream_;
  Table table_;
  std::vector<Part> parts_;
  bool whole_ = false;
  bool batched_ = true;
  bool position_matters_ = false;
  int64_t cells_per_row_ = 0;

  std::optional<Record> next_;
  bool has_begun_ = false;
};

}  // namespace

std::unique_ptr<Reader> OpenTable(const ReadRequest& request, std::unique_ptr<ByteStream> stream) {
  request.series.contents.tables = true;
  Require(HasRowWindow(request) || !request.options.recipe.hop, "--hop needs --window");
  Require(!HasRowWindow(request) || request.inputs.size() == 1,
          "--window needs a table that fills one input; give the others by name");
  auto rows = std::make_unique<TableReader>(request, std::move(stream));
  return HasRowWindow(request) ? OpenRowWindows(request, std::move(rows)) : std::move(rows);
}

}  // namespace edgeinfer
