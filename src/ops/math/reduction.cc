#include "ops/math/reduction.h"

#include <cmath>
#include <limits>

#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The input elements that make one output element.
struct Group {
  const Tensor& x;
  StridedView view;

  int64_t count() const { return ElementCount(view.sizes); }
  template <typename T, typename Step>
  T Fold(T result, const Step& step) const {
    ForEachIn(view, [&](int64_t i) { result = step(result, i); });
    return result;
  }
  template <typename Term>
  double Sum(const Term& term) const {
    return Fold(0.0, [&, values = Reals(x)](double sum, int64_t i) { return sum + term(values[i]); });
  }
};

double ReduceReals(Reduce::Kind kind, double power, const Group& group) {
  const auto same = [](double x) { return x; };
  switch (kind) {
    case Reduce::Kind::kMean:
      return group.Sum(same) / static_cast<double>(group.count());
    case Reduce::Kind::kProd:
      return group.Fold(1.0, [&](double product, int64_t i) { return product * group.x.Real(i); });
    case Reduce::Kind::kL1:
      return group.Sum([](double x) { return std::abs(x); });
    case Reduce::Kind::kLp:
      return Root(group.Sum([&](double x) { return PowerOfSize(x, power); }), power);
    case Reduce::Kind::kSumSquare:
      return group.Sum([](double x) { return x * x; });
    case Reduce::Kind::kLogSum:
      return std::log(group.Sum(same));
    case Reduce::Kind::kLogSumExp: {
      const double top =
          group.Fold(-kInfinity, [&](double best, int64_t i) { return std::max(best, group.x.Real(i)); });
      const double shift = std::isinf(top) ? 0 : top;
      return shift + std::log(group.Sum([&](double x) { return std::exp(x - shift); }));
    }
    default:
      return group.Sum(same);
  }
}

int64_t ReduceIntegers(Reduce::Kind kind, const Group& group) {
  const Integers values(group.x);
  const auto sum = [&](const auto& term) {
    return group.Fold(int64_t{0}, [&](int64_t total, int64_t i) { return WrappingAdd(total, term(values[i])); });
  };
  if (kind == Reduce::Kind::kProd)
    return group.Fold(int64_t{1}, [&](int64_t product, int64_t i) { return WrappingMul(product, values[i]); });
  if (kind == Reduce::Kind::kSumSquare || kind == Reduce::Kind::kL1)
    return sum([&](int64_t x) { return WrappingMul(x, kind == Reduce::Kind::kSumSquare ? x : x < 0 ? -1 : 1); });
  const int64_t total = sum([](int64_t x) { return x; });
  return kind == Reduce::Kind::kMean && group.count() > 0 ? total / group.count() : total;
}

bool IsNanAt(const Tensor& x, int64_t i) { return IsFloat(x.dtype()) && std::isnan(x.Real(i)); }

// Whether x[i] beats x[best]. NaN beats everything, as in NumPy.
bool Beats(const Tensor& x, int64_t i, int64_t best, bool largest) {
  return !IsNanAt(x, best) && (IsNanAt(x, i) || (largest ? IsLess(x, best, x, i) : IsLess(x, i, x, best)));
}

void StoreExtreme(bool largest, const Group& group, Tensor& y, int64_t position) {
  if (group.count() > 0) {
    const auto better = [&](int64_t best, int64_t i) { return Beats(group.x, i, best, largest) ? i : best; };
    return y.SetElement(position, group.x, group.Fold(group.view.offset, better));
  }
  if (IsFloat(y.dtype())) return y.SetReal(position, largest ? -kInfinity : kInfinity);
  const auto lowest =
      kSigned.contains(y.dtype()) ? static_cast<int64_t>(~uint64_t{0} << (StoredBits(y.dtype()) - 1)) : 0;
  y.SetInteger(position, largest ? lowest : ~lowest);
}

constexpr OpSpec kReductionRows[] = {
    {"ArgMax", 1, "T>L", kNumbers, Parse<ArgExtreme, true>, kMapsAxes},
    {"ArgMin", 1, "T>L", kNumbers, Parse<ArgExtreme, false>, kMapsAxes},
    {"CumProd", 26, "TI>T", kNumbers, Parse<Cumulative, true>},
    {"CumSum", 11, "TI>T", kNumbers, Parse<Cumulative, false>},
    {"GlobalAveragePool", 1, "T>T", kFloats, Parse<Reduce, Reduce::kMean, true>, kMapsAxes | kReduces},
    {"GlobalLpPool", 2, "T>T", kFloats, Parse<Reduce, Reduce::kLp, true>, kMapsAxes | kReduces},
    {"GlobalMaxPool", 1, "T>T", kFloats, Parse<Reduce, Reduce::kMax, true>, kMapsAxes | kReduces},
    {"ReduceL1", 1, "Tl>T", kNumbers, Parse<Reduce, Reduce::kL1>, kMapsAxes | kReduces},
    {"ReduceL2", 1, "Tl>T", kNumbers, Parse<Reduce, Reduce::kLp>, kMapsAxes | kReduces},
    {"ReduceLogSum", 1, "Tl>T", kNumbers, Parse<Reduce, Reduce::kLogSum>, kMapsAxes | kReduces},
    {"ReduceLogSumExp", 1, "Tl>T", kNumbers, Parse<Reduce, Reduce::kLogSumExp>, kMapsAxes | kReduces},
    {"ReduceMax", 1, "Tl>T", kNumbers | kBools, Parse<Reduce, Reduce::kMax>, kMapsAxes | kReduces},
    {"ReduceMean", 1, "Tl>T", kNumbers, Parse<Reduce, Reduce::kMean>, kMapsAxes | kReduces},
    {"ReduceMin", 1, "Tl>T", kNumbers | kBools, Parse<Reduce, Reduce::kMin>, kMapsAxes | kReduces},
    {"ReduceProd", 1, "Tl>T", kNumbers, Parse<Reduce, Reduce::kProd>, kMapsAxes | kReduces},
    {"ReduceSum", 1, "Tl>T", kNumbers, Parse<Reduce, Reduce::kSum>, kMapsAxes | kReduces},
    {"ReduceSumSquare", 1, "Tl>T", kNumbers, Parse<Reduce, Reduce::kSumSquare>, kMapsAxes | kReduces},
};

}  // namespace

Reduce::Reduce(NodeView& node, Kind reduction, bool global_pool)
    : kind(reduction),
      spatial(global_pool),
      axes(node, "axes", 1,
           global_pool                       ? 0
           : reduction == Reduce::Kind::kSum ? 13
                                             : 18) {
  if (spatial && kind == Reduce::Kind::kLp) power = static_cast<double>(node.Positive("p", 2));
  if (spatial) return;
  keep_dims = node.Flag("keepdims", true);
  none_if_no_axes = node.Flag("noop_with_empty_axes");
}

AxisSet Reduce::Reduced(const IntList& listed, size_t rank) const {
  AxisSet set = ToAxisSet(*this, listed, rank);
  if (!listed.empty() || none_if_no_axes) return set;
  for (size_t axis = spatial ? 2 : 0; axis < rank; ++axis) set[Axis(static_cast<int64_t>(axis), rank)] = true;
  return set;
}

void Reduce::Infer(const Operands& in, Results out) const {
  const std::optional<IntList> listed = axes.Get(in);
  if (!listed) {
    // A scalar's shape would count as settled, before the axes are checked.
    if (keep_dims && in[0].rank() > 0) out[0].shape = Dims(in[0].rank());
    return;
  }
  const AxisSet reduced = Reduced(*listed, in[0].rank());
  Dims& shape = out[0].shape.emplace();
  for (size_t axis = 0; axis < in[0].rank(); ++axis) {
    if (!reduced[axis] || keep_dims) shape.push_back(reduced[axis] ? 1 : in[0].dim(axis));
  }
}

void Reduce::Run(Inputs in, Outputs out) const {
  const Tensor& x = in[0];
  const AxisSet reduced = Reduced(axes.Get(in), x.rank());
  const Shape strides = DenseStrides(x.shape());
  Shape kept = x.shape();
  Group group{x, {}};
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    if (!reduced[axis]) continue;
    group.view.AddAxis(x.dim(axis), strides[axis]);
    kept[axis] = 1;
  }
  const bool exact = !IsFloat(x.dtype()) && kind != Reduce::Kind::kLp && kind != Reduce::Kind::kLogSum &&
                     kind != Reduce::Kind::kLogSumExp;
  ForEachIndex(kept, [&](const Shape& index, int64_t i) {
    group.view.offset = OffsetOf(index, strides);
    if (kind == Reduce::Kind::kMax || kind == Reduce::Kind::kMin)
      return StoreExtreme(kind == Reduce::Kind::kMax, group, out[0], i);
    exact ? out[0].SetInteger(i, ReduceIntegers(kind, group)) : out[0].SetReal(i, ReduceReals(kind, power, group));
  });
}

ArgExtreme::ArgExtreme(NodeView& node, bool find_largest)
    : largest(find_largest),
      axis(node.Int("axis", 0)),
      keep_dims(node.Flag("keepdims", true)),
      last(node.Flag("select_last_index")) {}

void ArgExtreme::Infer(const Operands& in, Results out) const {
  Dims& shape = out[0].shape.emplace(in[0].shape());
  const auto reduced = shape.begin() + static_cast<ptrdiff_t>(Axis(axis, shape.size()));
  Require(!(*reduced == 0), "axis {} is empty", axis);
  *reduced = 1;
  if (!keep_dims) shape.erase(reduced);
}

void ArgExtreme::Run(Inputs in, Outputs out) const {
  const size_t reduced = Axis(axis, in[0].rank());
  const AxisSplit split = SplitAround(in[0].shape(), reduced, reduced + 1);
  int64_t next = 0;
  ForEachLine(split, [&](int64_t first, int64_t step) {
    int64_t best = 0;
    for (int64_t k = 1; k < split.extent; ++k) {
      const int64_t candidate = first + k * step;
      const int64_t holder = first + best * step;
      if (last ? !Beats(in[0], holder, candidate, largest) : Beats(in[0], candidate, holder, largest)) best = k;
    }
    out[0].SetInteger(next++, best);
  });
}

Cumulative::Cumulative(NodeView& node, bool multiply)
    : product(multiply), exclusive(node.Flag("exclusive")), reverse(node.Flag("reverse")) {}

void Cumulative::Infer(const Operands& in, Results out) const {
  in.RequireScalar(1, "axis");
  out[0].shape = in[0].shape();
}

void Cumulative::Run(Inputs in, Outputs out) const {
  const size_t axis = NormalizeAxis(in[1].Integer(0), in[0].rank());
  const AxisSplit split = SplitAround(in[0].shape(), axis, axis + 1);
  ForEachLine(split, [&](int64_t first, int64_t step) {
    double real = product ? 1 : 0;
    int64_t integer = product ? 1 : 0;
    for (int64_t k = 0; k < split.extent; ++k) {
      const int64_t i = first + (reverse ? split.extent - 1 - k : k) * step;
      const auto store = [&] { IsFloat(in[0].dtype()) ? out[0].SetReal(i, real) : out[0].SetInteger(i, integer); };
      if (exclusive) store();
      real = product ? real * in[0].Real(i) : real + in[0].Real(i);
      integer = (product ? WrappingMul : WrappingAdd)(integer, in[0].Integer(i));
      if (!exclusive) store();
    }
  });
}

OpGroup ReductionOps() { return kReductionRows; }

}  // namespace edgeinfer
