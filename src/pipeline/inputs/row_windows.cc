#include "pipeline/inputs/row_windows.h"

#include <algorithm>
#include <deque>
#include <utility>

namespace edgeinfer {
namespace {

struct WindowLayout {
  Shape shape;
  bool steps_last = false;
  bool batched = true;
};

WindowLayout LayOutWindow(const Shape& wanted, int64_t steps, int64_t columns) {
  const WindowLayout layouts[] = {{{1, steps, columns}},
                                  {{1, columns, steps}, /*steps_last=*/true},
                                  {{1, steps * columns}},
                                  {{steps, columns}, false, /*batched=*/false},
                                  {{steps * columns}, false, /*batched=*/false}};
  for (const WindowLayout& layout : layouts) {
    const auto fits = [](int64_t size, int64_t stated) { return stated < 0 || stated == size; };
    const size_t first = layout.batched ? 1 : 0;
    if (wanted.size() == layout.shape.size() &&
        std::equal(layout.shape.begin() + first, layout.shape.end(), wanted.begin() + first, fits))
      return layout;
  }
  Fail("a window of {} rows of {} column(s) does not fit; change --window or --columns", steps, columns);
}

class RowWindowReader : public Reader {
 public:
  RowWindowReader(ReadRequest request, std::unique_ptr<Reader> rows)
      : request_(std::move(request)),
        rows_(std::move(rows)),
        window_(*request_.recipe.window),
        hop_(request_.recipe.hop.value_or(window_)),
        missing_(window_) {}

  Kind kind() const override { return kTable; }
  bool is_live() const override { return rows_->is_live(); }

  std::optional<Batch> Next(int64_t /*most_items*/) override {
    std::optional<Batch> row;
    for (; missing_ > 0; --missing_) {
      if (!(row = rows_->Next(1))) return NoteWhatIsLeft(), std::nullopt;
      held_.push_back(row->tensors[0]);
      if (std::ssize(held_) > window_) held_.pop_front();
    }
    missing_ = hop_;
    const int64_t columns = held_[0].count();
    const WindowLayout layout = InContext([&] { return request_.ForInput(); },
                                          [&] {
                                            return LayOutWindow(request_.WantedShape({-1, -1, -1}), window_, columns);
                                          });
    Tensor tensor = Tensor::Zeros(held_[0].dtype(), layout.shape);
    int64_t step = 0;
    for (const Tensor& values : held_) {
      for (int64_t column = 0; column < columns; ++column)
        tensor.SetElement(layout.steps_last ? column * window_ + step : step * columns + column, values, column);
      ++step;
    }
    return Batch{{tensor}, std::move(row->items), layout.batched, /*restarts=*/!std::exchange(has_begun_, true)};
  }

 private:
  void NoteWhatIsLeft() {
    Require(has_begun_, "it has {} row(s), but a window takes {}; give more rows, or a smaller --window", held_.size(),
            window_);
    if (missing_ < hop_) request_.Tell(fmt::format("its last {} row(s) fill no window", hop_ - missing_));
    missing_ = hop_;
  }

  ReadRequest request_;
  std::unique_ptr<Reader> rows_;
  int64_t window_;
  int64_t hop_;
  int64_t missing_;  // Rows until the next window.
  std::deque<Tensor> held_;
  bool has_begun_ = false;
};

}  // namespace

std::unique_ptr<Reader> OpenRowWindows(const ReadRequest& request, std::unique_ptr<Reader> rows) {
  return std::make_unique<RowWindowReader>(request, std::move(rows));
}

}  // namespace edgeinfer
