// A sequence is immutable and owns its tensors, so one that goes in is copied out of the arena.
#include "base/memory.h"
#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

void RequireItemType(const Operands& in, size_t i, DType& item_type) {
  Require(item_type == DType::kUndefined || in[i].dtype() == DType::kUndefined || item_type == in[i].dtype(),
          "a sequence of {} cannot hold {}", item_type, in[i].dtype());
  if (item_type == DType::kUndefined) item_type = in[i].dtype();
}

// SequenceConstruct, and SequenceEmpty.
struct SequenceConstruct : Operator {
  explicit SequenceConstruct(NodeView& node)
      : dtype(node.input_count() == 0 ? node.Type("dtype") : DType::kUndefined) {}

  void Infer(const Operands& in, Results out) const override {
    out[0].item_dtype = in.size() == 0 && dtype == DType::kUndefined ? DType::kFloat32 : dtype;
    for (size_t i = 0; i < in.size(); ++i) RequireItemType(in, i, out[0].item_dtype);
  }
  void Run(Inputs in, Outputs out) const override {
    std::vector<Tensor> items;
    for (size_t i = 0; i < in.size(); ++i) items.push_back(in[i].Clone());
    out[0] = Tensor::Sequence(std::move(items));
  }

  DType dtype;
};

// SequenceInsert and SequenceErase. The position is the last input, and is optional.
struct SequenceEdit : Operator {
  SequenceEdit(NodeView& /*node*/, bool insert) : inserts(insert) {}

  void Infer(const Operands& in, Results out) const override {
    in.RequireScalar(inserts ? 2 : 1, "the position");
    out[0].item_dtype = in[0].type.item_dtype;
    if (inserts) RequireItemType(in, 1, out[0].item_dtype);
  }
  void Run(Inputs in, Outputs out) const override {
    std::vector<Tensor> items = in[0].items();
    const size_t position_input = inserts ? 2 : 1;
    const int64_t size = std::ssize(items);
    const int64_t position = in.has(position_input) ? in[position_input].Integer(0) : inserts ? size : -1;
    const auto where =
        items.begin() + static_cast<ptrdiff_t>(inserts && position == size ? size : CheckedIndex(position, size));
    inserts ? items.insert(where, in[1].Clone()) : items.erase(where);
    out[0] = Tensor::Sequence(std::move(items));
  }

  bool inserts;
};

struct SequenceAt : Operator {
  explicit SequenceAt(NodeView& /*node*/) {}
  void Infer(const Operands& in, Results out) const override {
    in.RequireScalar(1, "the position");
    out[0].dtype = in[0].type.item_dtype;
  }
  void Run(Inputs in, Outputs out) const override {
    out[0] = in[0].items()[ToSize(CheckedIndex(in[1].Integer(0), in[0].count()))];
  }
};

struct SequenceLength : Operator {
  explicit SequenceLength(NodeView& /*node*/) {}
  void Infer(const Operands& /*in*/, Results out) const override { out[0].shape = Dims(); }
  void Run(Inputs in, Outputs out) const override { out[0].SetInteger(0, in[0].count()); }
};

// Copies between `part` and the slices of `whole` from `start` on along `axis`.
template <typename Copy>
void ForEachElementOfPart(const Shape& whole, size_t axis, int64_t start, int64_t length, const Copy& copy) {
  const AxisSplit split = SplitAround(whole, axis, axis + 1);
  int64_t next = 0;
  ForEachIn({start * split.inner, {split.outer, length * split.inner}, {split.extent * split.inner, 1}},
            [&](int64_t i) { copy(i, next++); });
}

struct SplitToSequence : Operator {
  explicit SplitToSequence(NodeView& node)
      : axis(node.Int("axis", 0)), keep_dims(node.Flag("keepdims", true) || node.has_input(1)) {}

  void Infer(const Operands& in, Results out) const override { out[0].item_dtype = in[0].dtype(); }

  void Run(Inputs in, Outputs out) const override {
    const Tensor& x = in[0];
    const size_t along = NormalizeAxis(axis, x.rank());
    const bool listed = in.has(1) && in[1].rank() > 0;
    const int64_t part_size = !in.has(1) || listed ? 1 : std::max<int64_t>(in[1].Integer(0), 1);
    constexpr int64_t kBytesPerItem = sizeof(Tensor) + kAlignment + kOverreadBytes;
    RequireMachineCanHold(CheckedMul(listed ? in[1].count() : x.dim(along) / part_size, kBytesPerItem));
    std::vector<Tensor> items;
    int64_t start = 0;
    while (listed ? std::ssize(items) < in[1].count() : start < x.dim(along)) {
      const int64_t asked = !in.has(1) ? 1 : in[1].Integer(listed ? std::ssize(items) : 0);
      const int64_t length = std::min(asked, x.dim(along) - start);
      Require(listed ? asked >= 0 && asked == length : asked > 0, "a part of size {} does not fit {}", asked,
              x.shape());
      Shape shape;
      for (size_t a = 0; a < x.rank(); ++a) {
        if (a != along || keep_dims) shape.push_back(a == along ? length : x.dim(a));
      }
      Tensor& part = items.emplace_back(x.dtype(), shape);
      ForEachElementOfPart(x.shape(), along, start, length, [&](int64_t i, int64_t k) { part.SetElement(k, x, i); });
      start += length;
    }
    Require(start == x.dim(along), "the parts add up to {}, not {}", start, x.dim(along));
    out[0] = Tensor::Sequence(std::move(items));
  }

  int64_t axis;
  bool keep_dims;
};

struct ConcatFromSequence : Operator {
  explicit ConcatFromSequence(NodeView& node) : axis(node.Int("axis")), stacks(node.Flag("new_axis")) {}

  void Infer(const Operands& in, Results out) const override { out[0].dtype = in[0].type.item_dtype; }

  // With `length` along the joined axis.
  Shape ShapeOf(const Tensor& item, size_t along, int64_t length) const {
    Shape shape;
    for (size_t a = 0; a < item.rank() + (stacks ? 1 : 0); ++a)
      shape.push_back(a == along ? length : item.dim(stacks && a > along ? a - 1 : a));
    return shape;
  }

  void Run(Inputs in, Outputs out) const override {
    const std::vector<Tensor>& items = in[0].items();
    Require(!items.empty(), "the sequence is empty");
    const size_t along = NormalizeAxis(axis, items[0].rank() + (stacks ? 1 : 0));
    int64_t total = 0;
    for (const Tensor& item : items) {
      Require(item.dtype() == items[0].dtype() && ShapeOf(item, along, 0) == ShapeOf(items[0], along, 0),
              "{} and {} cannot be joined", items[0], item);
      total = CheckedAdd(total, stacks ? 1 : item.dim(along));
    }
    Tensor y(items[0].dtype(), ShapeOf(items[0], along, total));
    int64_t start = 0;
    for (const Tensor& item : items) {
      const int64_t length = stacks ? 1 : item.dim(along);
      ForEachElementOfPart(y.shape(), along, start, length, [&](int64_t i, int64_t k) { y.SetElement(i, item, k); });
      start += length;
    }
    out[0] = y;
  }

  int64_t axis;
  bool stacks;
};

constexpr OpSpec kSequenceRows[] = {
    {"ConcatFromSequence", 11, "S>X", kAnyType, Parse<ConcatFromSequence>, kAnyRank | kSizesOutputs},
    {"SequenceAt", 11, "SI>X", kAnyType, Parse<SequenceAt>, kAnyRank | kSizesOutputs},
    {"SequenceConstruct", 11, "T*>S", kAnyType, Parse<SequenceConstruct>, kAnyRank},
    {"SequenceEmpty", 11, ">S", kAnyType, Parse<SequenceConstruct>, kAnyRank},
    {"SequenceErase", 11, "Si>S", kAnyType, Parse<SequenceEdit, false>, kAnyRank},
    {"SequenceInsert", 11, "STi>S", kAnyType, Parse<SequenceEdit, true>, kAnyRank},
    {"SequenceLength", 11, "S>L", kAnyType, Parse<SequenceLength>, kAnyRank},
    {"SplitToSequence", 11, "Ti>S", kAnyType, Parse<SplitToSequence>, kAnyRank},
};

}  // namespace

OpGroup SequenceOps() { return kSequenceRows; }

}  // namespace edgeinfer
