#include "ops/tensor/movement.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/checked.h"
#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

StridedView Permuted(const Shape& shape, const Shape& perm) {
  const Shape strides = DenseStrides(shape);
  StridedView view;
  for (const int64_t axis : perm) view.AddAxis(shape[static_cast<size_t>(axis)], strides[static_cast<size_t>(axis)]);
  return view;
}

template <int64_t kSize>
void CopyLine(const std::byte* x, int64_t first, int64_t step, std::byte* y, int64_t to, int64_t length) {
  for (int64_t i = 0; i < length; ++i) std::memcpy(y + (to + i) * kSize, x + (first + i * step) * kSize, kSize);
}

struct Expand : StridedOperator {
  explicit Expand(NodeView& /*node*/) {}

  void Infer(const Operands& in, Results out) const override {
    if (const std::optional<Dims> target = in[1].Elements()) out[0].shape = Broadcast(in[0].shape(), *target);
  }

  StridedView View(Inputs in, const Tensor& y, int64_t /*taken*/) const override {
    return {0, IntList(y.shape()), IntList(BroadcastStrides(in[0].shape(), y.rank()))};
  }
};

struct Tile : StridedOperator {
  explicit Tile(NodeView& /*node*/) {}

  void Infer(const Operands& in, Results out) const override {
    const Dims repeats = in[1].Elements().value_or(Dims(in[0].rank()));
    Require(repeats.size() == in[0].rank(), "repeats {} do not match the input {}", repeats, in[0].shape());
    Dims& shape = out[0].shape.emplace();
    for (size_t axis = 0; axis < repeats.size(); ++axis) shape.push_back(in[0].dim(axis) * repeats[axis]);
  }

  StridedView View(Inputs in, const Tensor& /*y*/, int64_t /*taken*/) const override {
    const Shape strides = DenseStrides(in[0].shape());
    const IntList repeats = in[1].Ints();
    StridedView view;
    for (size_t axis = 0; axis < strides.size(); ++axis) {
      view.AddAxis(repeats[axis], 0);
      view.AddAxis(in[0].dim(axis), strides[axis]);
    }
    return view;
  }
};

// DepthToSpace and SpaceToDepth: a transposition of the six axes that the blocks split a feature map into.
struct BlockShuffle : StridedOperator {
  BlockShuffle(NodeView& node, bool spreads)
      : to_space(spreads),
        block(node.Positive("blocksize")),
        channel_major(node.Choice<bool>("mode", {"DCR", "CRD"})) {}

  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(0, "the input", 4, 4);
    Dims shape = in[0].shape();
    for (const int64_t axis : {1, 2, 3}) {
      Dim& size = shape[Axis(axis, 4)];
      const int64_t factor = axis == 1 ? block * block : block;
      const bool shrinks = (axis == 1) == to_space;
      Require(!shrinks || !size.is_number() || size.number() % factor == 0, "blocksize {} does not divide {}", block,
              in[0].shape());
      size = shrinks ? ExactQuotient(size, factor) : size * factor;
    }
    out[0].shape = std::move(shape);
  }

  StridedView View(Inputs in, const Tensor& y, int64_t /*taken*/) const override {
    const Shape strides = DenseStrides(in[0].shape());
    const Tensor& deep = to_space ? in[0] : y;
    const int64_t channels = deep.dim(Axis(1, 4)) / (block * block);
    const int64_t c = strides[Axis(1, 4)];
    const int64_t h = strides[Axis(2, 4)];
    const int64_t w = strides[Axis(3, 4)];
    const int64_t rows = deep.dim(Axis(2, 4));
    const int64_t columns = deep.dim(Axis(3, 4));
    StridedView view;
    const auto add_channels = [&] {
      if (to_space) return view.AddAxis(channels, channel_major ? block * block * c : c);
      if (channel_major) view.AddAxis(channels, c);
      view.AddAxis(block, h);
      view.AddAxis(block, w);
      if (!channel_major) view.AddAxis(channels, c);
    };
    view.AddAxis(deep.dim(0), strides[0]);
    if (!channels_last()) add_channels();
    const int64_t within_block = channel_major ? c : channels * c;
    view.AddAxis(rows, to_space ? h : block * h);
    if (to_space) view.AddAxis(block, block * within_block);
    view.AddAxis(columns, to_space ? w : block * w);
    if (to_space) view.AddAxis(block, within_block);
    if (channels_last()) add_channels();
    return view;
  }

  bool to_space;
  int64_t block;
  bool channel_major;
};

struct Split : StridedOperator {
  explicit Split(NodeView& node) : axis(node.Int("axis", 0)), parts(static_cast<int64_t>(node.output_count())) {
    if (node.opset() < 13) sizes = node.Ints("split");
    Require(node.Int("num_outputs", parts) == parts, "num_outputs differs from its {} outputs", parts);
  }

  void Infer(const Operands& in, Results out) const override {
    const size_t split_axis = Axis(axis, in[0].rank());
    const Dim& whole = in[0].dim(split_axis);
    const Dims lengths = Lengths(in, whole);
    Require(lengths.size() == out.size(), "it has {} outputs, but {} sizes", out.size(), lengths.size());
    Dim total = 0;
    for (size_t k = 0; k < out.size(); ++k) {
      out[k].shape.emplace(in[0].shape())[split_axis] = lengths[k];
      total = total + lengths[k];
    }
    Require(!total.DiffersFrom(whole) && (!ToNumbers(lengths) || total.is_number()), "sizes {} do not add up to {}",
            lengths, whole);
  }

  Dims Lengths(const Operands& in, const Dim& whole) const {
    if (in.has(1) && !(in[1].count() == 0)) {
      if (in[1].value == nullptr) return in[1].elements != nullptr ? *in[1].elements : Dims(static_cast<size_t>(parts));
      return ToDims({in[1].value->data<int64_t>(), ToSize(in[1].value->count())});
    }
    if (!sizes.empty()) return ToDims(sizes);
    Dims lengths(static_cast<size_t>(parts),
                 whole.is_number() ? CeilDiv(whole.number(), parts) : ExactQuotient(whole, parts));
    lengths.back() = whole - lengths[0] * (parts - 1);
    return lengths;
  }

  StridedView View(Inputs in, const Tensor& y, int64_t taken) const override {
    const size_t split_axis = Axis(axis, in[0].rank());
    // The earlier outputs took equally many from each block that the axes before this one count.
    const int64_t offset = taken == 0 ? 0 : taken / SplitAround(in[0].shape(), split_axis, split_axis).outer;
    return {offset, IntList(y.shape()), IntList(DenseStrides(in[0].shape()))};
  }

  int64_t axis;
  int64_t parts;
  std::vector<int64_t> sizes;
};

// Deals the channels out as `groups` piles are: the first of each, then the second of each, and so on.
struct ChannelShuffle : StridedOperator {
  explicit ChannelShuffle(NodeView& node) : groups(node.Positive("groups")) {}

  void Infer(const Operands& in, Results out) const override { out[0].shape = in[0].shape(); }

  StridedView View(Inputs in, const Tensor& /*y*/, int64_t /*taken*/) const override {
    const size_t axis = Axis(1, in[0].rank());
    const AxisSplit split = SplitAround(in[0].shape(), axis, axis + 1);
    StridedView view;
    view.AddAxis(split.outer, split.extent * split.inner);
    view.AddAxis(split.extent / groups, split.inner);
    view.AddAxis(groups, split.extent / groups * split.inner);
    view.AddAxis(split.inner, 1);
    return view;
  }

  int64_t groups;
};

constexpr OpSpec kMovementRows[] = {
    {"Concat", 4, "T*>T", kAnyType, Parse<Concat>, kMapsAxes | kAnyRank},
    {"DepthToSpace", 1, "T>T", kAnyType, Parse<BlockShuffle, true>, kMapsAxes | kCopiesView},
    {"Expand", 6, "TL>T", kAnyType, Parse<Expand>, kCopiesView},
    {"SpaceToDepth", 1, "T>T", kAnyType, Parse<BlockShuffle, false>, kMapsAxes | kCopiesView},
    {"Split", 2, "Tl>T*", kAnyType, Parse<Split>, kMapsAxes | kCopiesView},
    {"Tile", 6, "TL>T", kAnyType, Parse<Tile>, kCopiesView},
    {"Transpose", 1, "T>T", kAnyType, Parse<Transpose>, kAnyRank | kCopiesView},
    {"edgeinfer.ChannelShuffle", 1, "T>T", kAnyType, Parse<ChannelShuffle>, kMapsAxes | kCopiesView},
};

}  // namespace

bool StridedOperator::IsView(Inputs in, Outputs out) const {
  if (out.size() != 1 || out[0].count() != in[0].count() || in[0].count() == 0) return false;
  const StridedView view = View(in, out[0], 0);
  int64_t dense = 1;
  for (size_t axis = view.sizes.size(); axis-- > 0; dense *= view.sizes[axis]) {
    if (view.sizes[axis] != 1 && view.strides[axis] != dense) return false;
  }
  return true;
}

void StridedOperator::Run(Inputs in, Outputs out) const {
  int64_t taken = 0;
  for (size_t k = 0; k < out.size(); taken += out[k++].count()) {
    if (out[k].count() == 0) continue;
    // Line by line, because folding transposes whole matrices of weights with this.
    StridedView lines = View(in, out[k], taken);
    if (lines.sizes.empty()) lines.AddAxis(1, 0);
    const int64_t length = std::exchange(lines.sizes[lines.sizes.size() - 1], 1);
    const int64_t step = lines.strides.back();
    const size_t size = in[0].element_size();
    int64_t next = 0;
    ForEachIn(lines, [&](int64_t first) {
      if (in[0].dtype() == DType::kString || (size != 1 && size != 4)) {
        for (int64_t i = 0; i < length; ++i) out[k].SetElement(next + i, in[0], first + i * step);
      } else {
        (size == 1 ? CopyLine<1> : CopyLine<4>)(in[0].bytes(), first, step, out[k].bytes(), next, length);
      }
      next += length;
    });
  }
}

Transpose::Transpose(NodeView& node) : perm(node.Ints("perm")) {
  for (int64_t axis = 0; axis < std::ssize(perm); ++axis) {
    Require(std::find(perm.begin(), perm.end(), axis) != perm.end(), "perm {} is not a permutation of the axes", perm);
  }
}

Shape Transpose::Permutation(size_t rank) const {
  Require(perm.empty() || perm.size() == rank, "perm {} does not fit an input of rank {}", perm, rank);
  Shape axes = perm;
  while (axes.size() < rank) axes.push_back(static_cast<int64_t>(rank - 1 - axes.size()));
  return axes;
}

void Transpose::Infer(const Operands& in, Results out) const {
  if (!in[0].type.shape && perm.empty()) return;
  const Dims input = in[0].type.shape.value_or(Dims(perm.size()));
  Dims& shape = out[0].shape.emplace();
  for (const int64_t axis : Permutation(input.size())) shape.push_back(input[static_cast<size_t>(axis)]);
}

StridedView Transpose::View(Inputs in, const Tensor& /*y*/, int64_t /*taken*/) const {
  return Permuted(in[0].shape(), Permutation(in[0].rank()));
}

void Concat::Infer(const Operands& in, Results out) const {
  std::optional<size_t> rank;
  for (size_t i = 0; i < in.size() && !rank; ++i) rank = in[i].type.rank();
  if (!rank) return;
  const size_t joined = Axis(axis, *rank);
  Dims shape(*rank);
  Dim total = 0;
  for (size_t i = 0; i < in.size(); ++i) {
    shape[joined] = Dim();
    in.RequireShape(i, "every input", shape);
    const Dims part = in[i].type.shape.value_or(Dims(*rank));
    for (size_t a = 0; a < *rank; ++a) shape[a] = Unify(shape[a], part[a]);
    total = total + part[joined];
  }
  shape[joined] = total;
  out[0].shape = std::move(shape);
}

void Concat::Run(Inputs in, Outputs out) const {
  const size_t joined = Axis(axis, out[0].rank());
  const int64_t rows = SplitAround(out[0].shape(), joined, joined).outer;
  int64_t next = 0;
  for (int64_t row = 0; row < rows; ++row) {
    for (size_t i = 0; i < in.size(); ++i) {
      const int64_t length = in[i].count() / rows;
      for (int64_t k = 0; k < length; ++k) out[0].SetElement(next++, in[i], row * length + k);
    }
  }
}

OpGroup MovementOps() { return kMovementRows; }

}  // namespace edgeinfer
