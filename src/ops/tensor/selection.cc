// Operators that pick elements by their values. All but TopK learn their output's size only by running.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/memory.h"
#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

// A strict order for sorting, with NaN above every number.
bool Precedes(const Tensor& x, int64_t i, int64_t j) {
  if (x.dtype() == DType::kString) return x.Text(i) < x.Text(j);
  if (!IsFloat(x.dtype())) return IsLess(x, i, x, j);
  const Reals values(x);
  return values[i] < values[j] || (std::isnan(values[j]) && !std::isnan(values[i]));
}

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
  int64_t next = 0;
  for (int64_t outer = 0; outer < split.outer && y.count() > 0; ++outer) {
    for (const int64_t index : indices) {
      for (int64_t k = 0; k < split.inner; ++k)
        y.SetElement(next++, x, (outer * split.extent + CheckedIndex(index, split.extent)) * split.inner + k);
    }
  }
  return y;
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

  void Run(Inputs in, Outputs out) const override {
    std::vector<int64_t> kept;
    for (int64_t i = 0; i < in[1].count(); ++i) {
      if (in[1].Integer(i) != 0) kept.push_back(i);
    }
    out[0] = Take(in[0], AxisOf(in[0]), kept);
  }
};

struct Unique : AxisSelection {
  explicit Unique(NodeView& node) : AxisSelection(node), sorted(node.Flag("sorted", true)) {}

  void Run(Inputs in, Outputs out) const override {
    const Tensor& x = in[0];
    const std::optional<size_t> along = AxisOf(x);
    const AxisSplit split = along ? SplitAround(x.shape(), *along, *along + 1) : AxisSplit{1, x.count(), 1};
    const auto precedes = [&](int64_t a, int64_t b) {
      for (int64_t k = 0; k < split.outer * split.inner; ++k) {
        const int64_t base = k / split.inner * split.extent * split.inner + k % split.inner;
        if (Precedes(x, base + a * split.inner, base + b * split.inner)) return true;
        if (Precedes(x, base + b * split.inner, base + a * split.inner)) return false;
      }
      return false;
    };
    RequireRoomForLists(2, split.extent);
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
    const Reals x(in[0]);
    int64_t found = 0;
    for (int64_t i = 0; i < in[0].count(); ++i) found += x[i] != 0 ? 1 : 0;
    const Shape strides = DenseStrides(shape);
    out[0] = Tensor(DType::kInt64, {std::ssize(shape), found});
    auto* column = out[0].data<int64_t>();
    for (int64_t i = 0; i < in[0].count(); ++i) {
      if (x[i] == 0) continue;
      for (size_t axis = 0; axis < shape.size(); ++axis)
        column[static_cast<int64_t>(axis) * found] = i / strides[axis] % shape[axis];
      ++column;
    }
  }
};

struct TopK : OperatorWith<std::vector<int64_t>> {
  explicit TopK(NodeView& node)
      : axis(node.Int("axis", -1)),
        largest(node.Flag("largest", true)),
        legacy_k(node.has_input(1) ? 0 : node.Int("k")) {
    node.Ignore({"sorted"});
  }

  void Infer(const Operands& in, Results out) const override {
    in.RequireScalar(1, "K");
    Dims shape = in[0].shape();
    Dim& size = shape[NormalizeAxis(axis, shape.size())];
    const Dim k = in.has(1) ? in[1].Elements().value_or(Dims(1))[0] : legacy_k;
    Require(!(k - size).IsAtLeast(1), "K is {}, but the axis has only {} elements", k, size);
    size = k;
    out[0].shape = out[1].shape = shape;
  }

  void RunWith(Inputs in, Outputs out, std::vector<int64_t>& order) const override {
    const size_t along = NormalizeAxis(axis, in[0].rank());
    const AxisSplit split = SplitAround(in[0].shape(), along, along + 1);
    const int64_t k = out[0].dim(along);
    if (std::ssize(order) < split.extent) RequireRoomForLists(1, split.extent);
    order.resize(ToSize(split.extent));
    ForEachLine(split, [&](int64_t first, int64_t step) {
      std::iota(order.begin(), order.end(), 0);
      std::partial_sort(order.begin(), order.begin() + static_cast<ptrdiff_t>(k), order.end(),
                        [&](int64_t a, int64_t b) {
                          const int64_t low = first + (largest ? b : a) * step;
                          const int64_t high = first + (largest ? a : b) * step;
                          return a < b ? !Precedes(in[0], high, low) : Precedes(in[0], low, high);
                        });
      for (int64_t i = 0; i < k; ++i) {
        const int64_t position = (first / (split.extent * step) * k + i) * step + first % step;
        out[0].SetElement(position, in[0], first + order[ToSize(i)] * step);
        out[1].SetInteger(position, order[ToSize(i)]);
      }
    });
  }

  int64_t axis;
  bool largest;
  int64_t legacy_k;
};

struct NonMaxSuppression : Operator {
  struct Box {
    float low[2];
    float high[2];
    float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }
  };

  explicit NonMaxSuppression(NodeView& node) : centered(node.Flag("center_point_box")) {}

  void Infer(const Operands& in, Results out) const override {
    out[0].shape = Dims{Dim(), 3};
    in.RequireRank(1, "scores", 3, 3);
    in.RequireShape(0, "boxes", {in[1].dim(0), in[1].dim(2), 4});
  }

  Box ReadBox(const float* v) const {
    if (centered) return {{v[0] - v[2] / 2, v[1] - v[3] / 2}, {v[0] + v[2] / 2, v[1] + v[3] / 2}};
    return {{std::min(v[0], v[2]), std::min(v[1], v[3])}, {std::max(v[0], v[2]), std::max(v[1], v[3])}};
  }

  static float Overlap(const Box& a, const Box& b) {
    float shared = 1;
    for (const int axis : {0, 1})
      shared *= std::max(0.0F, std::min(a.high[axis], b.high[axis]) - std::max(a.low[axis], b.low[axis]));
    return shared > 0 ? shared / (a.area() + b.area() - shared) : 0;
  }

  void Run(Inputs in, Outputs out) const override {
    const auto given = [&](size_t i) { return in.has(i) && in[i].count() > 0; };
    const int64_t most = given(2) ? in[2].Integer(0) : 0;
    const double most_overlap = given(3) ? in[3].Real(0) : 0;
    const double least_score = given(4) ? in[4].Real(0) : -HUGE_VAL;
    const int64_t count = in[1].dim(2);
    std::vector<int64_t> selected;
    std::vector<int64_t> candidates;
    std::vector<Box> kept;
    ForEachIndex({in[1].dim(0), in[1].dim(1)}, [&](const Shape& index, int64_t list) {
      const float* scores = in[1].data<float>() + list * count;
      candidates.clear();
      kept.clear();
      for (int64_t i = 0; i < count; ++i) {
        if (scores[i] > least_score) candidates.push_back(i);
      }
      std::stable_sort(candidates.begin(), candidates.end(),
                       [&](int64_t a, int64_t b) { return scores[a] > scores[b]; });
      for (const int64_t i : candidates) {
        if (std::ssize(kept) >= most) break;
        const Box box = ReadBox(in[0].data<float>() + (index[0] * count + i) * 4);
        if (std::any_of(kept.begin(), kept.end(),
                        [&](const Box& better) { return Overlap(box, better) > most_overlap; }))
          continue;
        kept.push_back(box);
        selected.insert(selected.end(), {index[0], index[1], i});
      }
    });
    out[0] = Tensor::FromInts(selected).Reshaped({std::ssize(selected) / 3, 3});
  }

  bool centered;
};

constexpr OpSpec kSelectionRows[] = {
    {"Compress", 9, "TB>T", kAnyType, Parse<Compress>, kSizesOutputs},
    {"NonMaxSuppression", 10, "TTltt>L", {DType::kFloat32}, Parse<NonMaxSuppression>, kSizesOutputs},
    {"NonZero", 9, "T>L", kArithmetic, Parse<NonZero>, kSizesOutputs},
    {"TopK", 1, "Tl>TL", kNumbers, Parse<TopK>},
    {"Unique", 11, "T>Tlll", kAnyType, Parse<Unique>, kSizesOutputs},
};

}  // namespace

OpGroup SelectionOps() { return kSelectionRows; }

}  // namespace edgeinfer
