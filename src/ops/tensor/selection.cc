// Operators that pick elements by their values, and so learn their output's size only by running.
#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "base/memory.h"
#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

// Lists of positions take several times the memory of the tensor that they index.
void RequireRoomForLists(int64_t lists, int64_t length) {
  RequireMachineCanHold(CheckedMul(length, lists * int64_t{sizeof(int64_t)}));
}

// The slices of `x` at `indices` along `axis`, or its elements there if there is no axis.
Tensor Take(const Tensor& x, std::optional<size_t> axis, const std::vector<int64_t>& indices) {
  Shape shape = axis ? x.shape() : Shape{x.count()};
  const AxisSplit split = SplitAround(shape, axis.value_or(0), axis.value_or(0) + 1);
  shape[axis.value_or(0)] = std::ssize(indices);
  Tensor y(x.dtype(), shape);
  if (y.count() == 0) return y;
  WithFixedSize(ToSize(split.inner) * x.element_size(), [&](auto size) {
    std::byte* next = y.bytes();
    for (int64_t outer = 0; outer < split.outer; ++outer) {
      const std::byte* block = x.bytes() + static_cast<size_t>(outer * split.extent) * size;
      for (const int64_t index : indices) {
        std::memcpy(next, block + static_cast<size_t>(QuickIndex(index, split.extent)) * size, size);
        next += size;
      }
    }
  });
  y.HoldStrings();
  return y;
}

// Without a branch on the data, which could not be predicted.
std::vector<int64_t> NonZeroPositions(const Tensor& x) {
  const auto list = [count = x.count()](const auto& values) {
    int64_t found = 0;
    for (int64_t i = 0; i < count; ++i) found += values[i] != 0 ? 1 : 0;
    RequireRoomForLists(1, found);
    std::vector<int64_t> positions(ToSize(found));
    int64_t i = 0;
    for (auto next = positions.begin(); next != positions.end(); next += values[i++] != 0 ? 1 : 0) *next = i;
    return positions;
  };
  return x.dtype() == DType::kBool ? list(x.data<uint8_t>()) : list(Reals(x));
}

// Compress and Unique: along one axis, or over the flattened input.
struct AxisSelection : Operator {
  explicit AxisSelection(NodeView& node) : axis(node.OptionalInt("axis")) {}

  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(1, "the condition", 1, 1);
    for (TensorType& output : out) output.shape = Dims(1);
    if (axis) out[0].shape.emplace(in[0].shape())[NormalizeAxis(*axis, in[0].rank())] = Dim();
  }
  std::optional<size_t> AxisOf(const Tensor& x) const {
    return axis ? std::optional(NormalizeAxis(*axis, x.rank())) : std::nullopt;
  }

  std::optional<int64_t> axis;
};

struct Compress : AxisSelection {
  using AxisSelection::AxisSelection;

  void Run(Inputs in, Outputs out) const override { out[0] = Take(in[0], AxisOf(in[0]), NonZeroPositions(in[1])); }
};

struct Unique : AxisSelection {
  explicit Unique(NodeView& node) : AxisSelection(node), sorted(node.Flag("sorted", true)) {}

  void Run(Inputs in, Outputs out) const override {
    const Tensor& x = in[0];
    const std::optional<size_t> along = AxisOf(x);
    const AxisSplit split = along ? SplitAround(x.shape(), *along, *along + 1) : AxisSplit{1, x.count(), 1};
    const OrderKeys keys(x);
    const bool compares_numbers = x.count() == split.extent && x.dtype() != DType::kString;
    const std::function<bool(int64_t, int64_t)> precedes_as_slice = [&](int64_t a, int64_t b) {
      for (int64_t outer = 0; outer < split.outer; ++outer) {
        for (int64_t inner = 0; inner < split.inner; ++inner) {
          const int64_t i = (outer * split.extent + a) * split.inner + inner;
          const int64_t j = (outer * split.extent + b) * split.inner + inner;
          const auto order = x.dtype() == DType::kString ? x.Text(i) <=> x.Text(j) : keys[i] <=> keys[j];
          if (std::is_neq(order)) return std::is_lt(order);
        }
      }
      return false;
    };
    RequireRoomForLists(3, split.extent);
    std::vector<uint64_t> listed(compares_numbers ? ToSize(split.extent) : 0);
    for (size_t i = 0; i < listed.size(); ++i) listed[i] = keys[static_cast<int64_t>(i)];
    const auto precedes = [&, key = listed.data()](int64_t a, int64_t b) {
      return compares_numbers ? key[a] < key[b] : precedes_as_slice(a, b);
    };
    std::vector<int64_t> order(ToSize(split.extent));
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), precedes);
    std::vector<std::span<const int64_t>> groups;
    for (auto first = order.begin(); first != order.end(); first += std::ssize(groups.back())) {
      groups.emplace_back(first, std::upper_bound(first, order.end(), *first, precedes));
    }
    if (!sorted) std::sort(groups.begin(), groups.end(), [](const auto& a, const auto& b) { return a[0] < b[0]; });

    std::vector<int64_t> firsts;
    std::vector<int64_t> counts;
    std::vector<int64_t> inverse(order.size());
    for (const std::span<const int64_t> group : groups) {
      for (const int64_t member : group) inverse[ToSize(member)] = std::ssize(firsts);
      firsts.push_back(group[0]);
      counts.push_back(std::ssize(group));
    }
    out[0] = Take(x, along, firsts);
    if (out.has(1)) out[1] = Tensor::FromInts(firsts);
    if (out.has(2)) out[2] = Tensor::FromInts(inverse);
    if (out.has(3)) out[3] = Tensor::FromInts(counts);
  }

  bool sorted;
};

struct NonZero : Operator {
  explicit NonZero(NodeView& /*node*/) {}
  void Infer(const Operands& in, Results out) const override {
    out[0].shape = Dims{std::max<int64_t>(std::ssize(in[0].shape()), 1), Dim()};
  }

  void Run(Inputs in, Outputs out) const override {
    const Shape shape = in[0].rank() > 0 ? in[0].shape() : Shape{1};
    const std::vector<int64_t> positions = NonZeroPositions(in[0]);
    const int64_t found = std::ssize(positions);
    out[0] = Tensor(DType::kInt64, {std::ssize(shape), found});
    auto* column = out[0].data<int64_t>();
    const size_t last = shape.size() - 1;
    Shape row(last, 0);
    int64_t row_start = 0;
    for (const int64_t position : positions) {
      for (; position - row_start >= shape[last]; row_start += shape[last])
        NextIndex(row, std::span(shape).first(last));
      for (size_t axis = 0; axis < last; ++axis) column[static_cast<int64_t>(axis) * found] = row[axis];
      column++ [static_cast<int64_t>(last) * found] = position - row_start;
    }
  }
};

constexpr OpSpec kSelectionRows[] = {
    {"Compress", 9, "TB>T", kAnyType, Parse<Compress>, kSizesOutputs},
    {"NonZero", 9, "T>L", kArithmetic, Parse<NonZero>, kSizesOutputs},
    {"Unique", 11, "T>Tlll", kAnyType, Parse<Unique>, kSizesOutputs},
};

}  // namespace

OpGroup SelectionOps() { return kSelectionRows; }

}  // namespace edgeinfer
