// Reading and writing elements at positions that come as data. Every index is checked.
#include "ops/tensor/indexing.h"

#include <cstring>
#include <map>
#include <utility>

#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

ScatterReduction ReadReduction(NodeView& node) {
  return node.Choice<ScatterReduction>("reduction", {"none", "add", "mul", "max", "min", "mean"});
}

// Applies updates to `y`. Means are written only by Finish().
class Scatterer {
 public:
  Scatterer(ScatterReduction reduction, Tensor& y) : reduction_(reduction), y_(y) {}

  // To `count` neighbouring elements from `i` on, those from `k` on.
  void Apply(int64_t i, const Tensor& updates, int64_t k, int64_t count) {
    using enum ScatterReduction;
    if (reduction_ == kNone) return CopyElements(y_, i, updates, k, count);
    if (y_.dtype() != DType::kFloat32 || reduction_ == kMean) return ApplyToAnyType(i, updates, k, count);
    float* to = y_.data<float>() + i;
    const float* from = updates.data<float>() + k;
    if (reduction_ == kAdd) return CombineFloats(to, from, count, [](auto a, auto b) { return a + b; });
    if (reduction_ == kMul) return CombineFloats(to, from, count, [](auto a, auto b) { return a * b; });
    if (reduction_ == kMax) return CombineFloats(to, from, count, [](auto a, auto b) { return a < b ? b : a; });
    CombineFloats(to, from, count, [](auto a, auto b) { return b < a ? b : a; });
  }

  // Each term is divided before it is added, so that no sum overflows. An integer mean is rounded down.
  void Finish(const Tensor& updates) {
    y_.HoldStrings();
    for (const auto& [i, sources] : averaged_) {
      const int64_t count = std::ssize(sources) + 1;
      // With this bit flipped, signed integers are in the order of unsigned ones.
      const uint64_t flip = kSigned.contains(y_.dtype()) ? uint64_t{1} << 63 : 0;
      double real = 0;
      uint64_t whole = 0;
      uint64_t rest = 0;
      const auto add = [&](const Tensor& from, int64_t k) {
        real += from.Real(k) / static_cast<double>(count);
        whole += (static_cast<uint64_t>(from.Integer(k)) ^ flip) / count;
        rest += (static_cast<uint64_t>(from.Integer(k)) ^ flip) % count;
      };
      add(y_, i);
      for (const int64_t k : sources) add(updates, k);
      IsFloat(y_.dtype()) ? y_.SetReal(i, real) : y_.SetInteger(i, static_cast<int64_t>((whole + rest / count) ^ flip));
    }
  }

 private:
  void ApplyToAnyType(int64_t i, const Tensor& updates, int64_t k, int64_t count) {
    using enum ScatterReduction;
    const Integers held(y_);
    const Integers given(updates);
    for (const int64_t end = k + count; k < end; ++i, ++k) {
      if (reduction_ == kMean) {
        averaged_[i].push_back(k);
      } else if (reduction_ == kMax || reduction_ == kMin) {
        if (reduction_ == kMax ? IsLess(y_, i, updates, k) : IsLess(updates, k, y_, i)) y_.SetElement(i, updates, k);
      } else if (IsFloat(y_.dtype())) {
        y_.SetReal(i, reduction_ == kAdd ? y_.Real(i) + updates.Real(k) : y_.Real(i) * updates.Real(k));
      } else {
        StoreInteger(y_, i, reduction_ == kAdd ? WrappingAdd(held[i], given[k]) : WrappingMul(held[i], given[k]));
      }
    }
  }

  ScatterReduction reduction_;
  Tensor& y_;
  std::map<int64_t, std::vector<int64_t>> averaged_;  // Per position of `y`, those of its updates.
};

// GatherElements and ScatterElements: each index replaces one coordinate of its own position.
struct ElementIndexing : Operator {
  explicit ElementIndexing(NodeView& node) : axis(node.Int("axis", 0)) {
    if (node.has_input(2)) reduction = ReadReduction(node);
  }

  void Infer(const Operands& in, Results out) const override {
    const size_t rank = in[0].rank();
    in.RequireRank(1, "indices", rank, rank);
    in.RequireShape(2, "updates", in[1].shape());
    for (size_t a = 0; a < rank; ++a) {
      Require(a == NormalizeAxis(axis, rank) || !(in[1].dim(a) - in[0].dim(a)).IsAtLeast(1),
              "indices {} reach outside the data {}", in[1].shape(), in[0].shape());
    }
    out[0].shape = in[in.has(2) ? 0 : 1].shape();
  }

  // Calls visit(position in the data, position among the indices).
  template <typename Visit>
  void ForEachNamed(const Tensor& data, const Tensor& indices, const Visit& visit) const {
    const size_t indexed = NormalizeAxis(axis, data.rank());
    Shape strides = DenseStrides(data.shape());
    const int64_t indexed_stride = std::exchange(strides[indexed], 0);
    ForEachRow(indices.shape(), [&](const Shape& index, int64_t first, int64_t length) {
      // Copies, which no write of `visit` can change.
      const Visit own_visit = visit;
      const Integers named(indices);
      const int64_t size = data.dim(indexed);
      const int64_t stride = indexed_stride;
      const int64_t step = strides.back();
      for (int64_t k = first, base = OffsetOf(index, strides); k < first + length; ++k, base += step)
        own_visit(base + QuickIndex(named[k], size) * stride, k);
    });
  }

  void Run(Inputs in, Outputs out) const override {
    if (in.has(2)) {
      out[0].CopyFrom(in[0]);
      Scatterer scatterer(reduction, out[0]);
      ForEachNamed(in[0], in[1], [&](int64_t to, int64_t from) { scatterer.Apply(to, in[2], from, 1); });
      return scatterer.Finish(in[2]);
    }
    WithFixedSize(in[0].element_size(), [&](auto size) {
      ForEachNamed(in[0], in[1], [size, x = in[0].bytes(), y = out[0].bytes()](int64_t from, int64_t to) {
        std::memcpy(y + static_cast<size_t>(to) * size, x + static_cast<size_t>(from) * size, size);
      });
    });
    out[0].HoldStrings();
  }

  int64_t axis;
  ScatterReduction reduction = ScatterReduction::kNone;
};

// The shape of the slices that `indices` pick, one after another; nullopt until the index length is known.
std::optional<Dims> PickedShape(const Operands& in, size_t batch_dims) {
  in.RequireRank(1, "indices", batch_dims + 1, kMaxRank);
  Dims shape = in[1].shape();
  if (!shape.back().is_number()) return std::nullopt;
  const int64_t used = static_cast<int64_t>(batch_dims) + std::min<int64_t>(shape.back().number(), kMaxRank + 1);
  Require(used <= std::ssize(in[0].shape()), "indices {} have more coordinates than the data {}", shape, in[0].shape());
  shape.pop_back();
  shape.insert(shape.end(), in[0].shape().begin() + static_cast<ptrdiff_t>(used), in[0].shape().end());
  return shape;
}

// Calls visit(position in the data, position among the picked elements, length) for each slice.
template <typename Visit>
void ForEachPicked(const Tensor& data, const Tensor& indices, size_t batch_dims, const Visit& visit) {
  const auto length = static_cast<size_t>(indices.shape().back());
  const AxisSplit split = SplitAround(data.shape(), batch_dims, batch_dims + length);
  const int64_t per_batch = SplitAround(indices.shape(), batch_dims, indices.rank() - 1).extent;
  const Integers named(indices);
  int64_t next_index = 0;
  for (int64_t batch = 0, slice = 0; batch < split.outer; ++batch) {
    for (; slice < (batch + 1) * per_batch; ++slice) {
      int64_t row = batch;
      for (size_t a = batch_dims; a < batch_dims + length; ++a)
        row = row * data.dim(a) + QuickIndex(named[next_index++], data.dim(a));
      visit(row * split.inner, slice * split.inner, split.inner);
    }
  }
}

struct GatherND : Operator {
  explicit GatherND(NodeView& node) : batch_dims(NormalizeAxis(node.Int("batch_dims", 0), kMaxRank)) {}

  void Infer(const Operands& in, Results out) const override {
    out[0].shape = PickedShape(in, batch_dims);
    for (size_t a = 0; out[0].shape && a < batch_dims; ++a) {
      Require(!in[0].dim(a).DiffersFrom(in[1].dim(a)), "the batch sizes of {} and {} differ", in[0].shape(),
              in[1].shape());
    }
  }
  void Run(Inputs in, Outputs out) const override {
    ForEachPicked(in[0], in[1], batch_dims,
                  [&](int64_t from, int64_t to, int64_t length) { CopyElements(out[0], to, in[0], from, length); });
    out[0].HoldStrings();
  }

  size_t batch_dims;
};

struct Trilu : Operator {
  explicit Trilu(NodeView& node) : upper(node.Flag("upper", true)) {}

  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(0, "the input", 2, kMaxRank);
    in.RequireScalar(1, "k");
    out[0].shape = in[0].shape();
  }

  void Run(Inputs in, Outputs out) const override {
    const size_t last = in[0].rank() - 1;
    const int64_t k = std::clamp(in.has(1) ? in[1].Integer(0) : 0, -in[0].dim(last - 1), in[0].dim(last));
    const size_t size = in[0].element_size();
    ForEachRow(in[0].shape(), [&](const Shape& index, int64_t first, int64_t length) {
      const int64_t cut = std::clamp<int64_t>(index[last - 1] + k + (upper ? 0 : 1), 0, length);
      const int64_t kept = first + (upper ? cut : 0);
      CopyElements(out[0], kept, in[0], kept, upper ? length - cut : cut);
      std::memset(out[0].bytes() + static_cast<size_t>(first + (upper ? 0 : cut)) * size, 0,
                  static_cast<size_t>(upper ? cut : length - cut) * size);
    });
    out[0].HoldStrings();
  }

  bool upper;
};

struct ReverseSequence : Operator {
  explicit ReverseSequence(NodeView& node) : time_axis(NormalizeAxis(node.Int("time_axis", 0), 2)) {
    Require(NormalizeAxis(node.Int("batch_axis", 1), 2) != time_axis, "batch_axis and time_axis are the same");
  }

  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(0, "the input", 2, kMaxRank);
    in.RequireShape(1, "sequence_lens", {in[0].dim(1 - time_axis)});
    out[0].shape = in[0].shape();
  }

  void Run(Inputs in, Outputs out) const override {
    const Shape strides = DenseStrides(in[0].shape());
    const int64_t steps = in[0].dim(time_axis);
    for (int64_t sequence = 0; sequence < in[1].count(); ++sequence) {
      const int64_t length = in[1].Integer(sequence);
      Require(length >= 0 && length <= steps, "sequence length {} is out of range", length);
      const auto at = [&](int64_t time) { return sequence * strides[1 - time_axis] + time * strides[time_axis]; };
      for (int64_t time = 0; time < steps; ++time)
        CopyElements(out[0], at(time), in[0], at(time < length ? length - 1 - time : time), strides[1]);
    }
    out[0].HoldStrings();
  }

  size_t time_axis;
};

struct TensorScatter : Operator {
  explicit TensorScatter(NodeView& node)
      : axis(node.Int("axis", -2)), circular(node.Choice<bool>("mode", {"linear", "circular"})) {}

  void Infer(const Operands& in, Results out) const override {
    Dims update = in[0].shape();
    const size_t sequence = NormalizeAxis(axis, update.size());
    Require(sequence != 0, "the axis cannot be the batch axis");
    update[sequence] = Dim();
    in.RequireShape(1, "update", update);
    in.RequireShape(2, "write_indices", {update[0]});
    out[0].shape = in[0].shape();
  }

  void Run(Inputs in, Outputs out) const override {
    const size_t sequence = NormalizeAxis(axis, in[0].rank());
    const int64_t capacity = in[0].dim(sequence);
    const Shape strides = DenseStrides(in[0].shape());
    out[0].CopyFrom(in[0]);
    ForEachIndex(Shape(std::span(in[1].shape()).first(sequence + 1)), [&](Shape index, int64_t k) {
      const int64_t position = WrappingAdd(index[sequence], in.has(2) ? in[2].Integer(index[0]) : 0);
      index[sequence] = CheckedIndex(circular ? position % capacity : position, capacity);
      CopyElements(out[0], OffsetOf(index, strides), in[1], k * strides[sequence], strides[sequence]);
    });
    out[0].HoldStrings();
  }

  int64_t axis;
  bool circular;
};

constexpr OpSpec kIndexingRows[] = {
    {"Gather", 1, "TI>T", kAnyType, Parse<Gather>},
    {"GatherElements", 11, "TI>T", kAnyType, Parse<ElementIndexing>},
    {"GatherND", 11, "TI>T", kAnyType, Parse<GatherND>},
    {"ReverseSequence", 10, "TL>T", kAnyType, Parse<ReverseSequence>},
    {"Scatter", 9, "TIT>T", kAnyType, Parse<ElementIndexing>},
    {"ScatterElements", 11, "TIT>T", kAnyType, Parse<ElementIndexing>},
    {"ScatterND", 11, "TIT>T", kAnyType, Parse<ScatterND>},
    {"TensorScatter", 24, "TTl>T", kAnyType, Parse<TensorScatter>},
    {"Trilu", 14, "Tl>T", kAnyType, Parse<Trilu>},
};

}  // namespace

void Gather::Infer(const Operands& in, Results out) const {
  Dims& shape = out[0].shape.emplace(in[0].shape());
  const auto position = shape.erase(shape.begin() + static_cast<ptrdiff_t>(NormalizeAxis(axis, shape.size())));
  shape.insert(position, in[1].shape().begin(), in[1].shape().end());
}

void Gather::Run(Inputs in, Outputs out) const {
  const size_t indexed = NormalizeAxis(axis, in[0].rank());
  const AxisSplit split = SplitAround(in[0].shape(), indexed, indexed + 1);
  int64_t next = 0;
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    for (int64_t i = 0; i < in[1].count(); ++i) {
      const int64_t row = outer * split.extent + CheckedIndex(in[1].Integer(i), split.extent);
      for (int64_t k = 0; k < split.inner; ++k) out[0].SetElement(next++, in[0], row * split.inner + k);
    }
  }
}

ScatterND::ScatterND(NodeView& node) : reduction(ReadReduction(node)) {}

void ScatterND::Infer(const Operands& in, Results out) const {
  if (const std::optional<Dims> picked = PickedShape(in, 0)) in.RequireShape(2, "updates", *picked);
  out[0].shape = in[0].shape();
}

void ScatterND::Run(Inputs in, Outputs out) const {
  out[0].CopyFrom(in[0]);
  Scatterer scatterer(reduction, out[0]);
  ForEachPicked(in[0], in[1], 0,
                [&](int64_t to, int64_t from, int64_t length) { scatterer.Apply(to, in[2], from, length); });
  scatterer.Finish(in[2]);
}

OpGroup IndexingOps() { return kIndexingRows; }

}  // namespace edgeinfer
