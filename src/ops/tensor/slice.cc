#include "ops/tensor/slice.h"

#include <algorithm>

#include "ops/table.h"

namespace edgeinfer {
namespace {

struct SliceRange {
  int64_t start;
  int64_t count;
  int64_t step;
};

// Everything is clamped before any arithmetic, as bounds and steps come as large as int64 allows.
SliceRange ClampRange(int64_t start, int64_t end, int64_t step, int64_t size) {
  if (size == 0) return {0, 0, 1};
  step = std::clamp(step, -size, size);
  start = start < 0 ? start + size : start;
  end = end < 0 ? end + size : end;
  start = std::clamp<int64_t>(start, 0, step > 0 ? size : size - 1);
  end = std::clamp<int64_t>(end, step > 0 ? 0 : -1, step > 0 ? size : size - 1);
  const int64_t distance = step > 0 ? end - start : start - end;
  return {start, distance <= 0 ? 0 : (distance - 1) / std::abs(step) + 1, step};
}

Dim SlicedSize(const Dim& start, const Dim& end, const Dim& step, const Dim& size) {
  Require(!(step == 0), "a step is 0");
  if (start.is_number() && end.is_number() && step.is_number() && size.is_number()) {
    return ClampRange(start.number(), end.number(), step.number(), size.number()).count;
  }
  const bool whole = step == 1 && start == 0 && (end == size || (end.is_number() && end.number() >= kSliceToEnd));
  return whole ? size : Dim();
}

constexpr OpSpec kSliceRows[] = {
    {"Slice", 1, "Tiiii>T", kAnyType, Parse<Slice>, kMapsAxes | kCopiesView},
};

}  // namespace

Slice::Slice(NodeView& node)
    : starts(node, "starts", 1, 10), ends(node, "ends", 2, 10), axes(node, "axes", 3, 10), steps(node, "steps", 4, 10) {
  Require(starts.given() && ends.given(), "'starts' or 'ends' is missing");
}

void Slice::Infer(const Operands& in, Results out) const {
  const size_t rank = in[0].rank();
  const std::optional<Dims> first = starts.Elements(in);
  const std::optional<Dims> last = ends.Elements(in);
  const std::optional<IntList> listed = axes.Get(in);
  std::optional<Dims> step = steps.Elements(in);
  if (!first || !last || !listed || !step) {
    if (rank > 0) out[0].shape = Dims(rank);  // A scalar's shape would count as settled, before any check.
    return;
  }
  const size_t count = first->size();
  if (step->empty()) step = Dims(count, 1);
  const Shape sliced = ResolveAxes(*this, *listed, rank);
  Require(last->size() == count && step->size() == count && (listed->empty() ? count <= rank : count == sliced.size()),
          "starts, ends, axes and steps differ in length, or are longer than the rank {}", rank);
  Dims& shape = out[0].shape.emplace(in[0].shape());
  for (size_t i = 0; i < count; ++i) {
    Dim& size = shape[static_cast<size_t>(sliced[i])];
    size = SlicedSize((*first)[i], (*last)[i], (*step)[i], size);
  }
}

StridedView Slice::View(Inputs in, const Tensor& y, int64_t /*taken*/) const {
  const IntList first = starts.Get(in);
  const IntList last = ends.Get(in);
  const IntList step = steps.Get(in);
  const Shape sliced = ResolveAxes(*this, axes.Get(in), in[0].rank());
  StridedView view{0, IntList(y.shape()), IntList(DenseStrides(in[0].shape()))};
  for (size_t i = 0; i < first.size(); ++i) {
    const auto axis = static_cast<size_t>(sliced[i]);
    const SliceRange range = ClampRange(first[i], last[i], step.empty() ? 1 : step[i], in[0].dim(axis));
    view.offset += range.start * view.strides[axis];
    view.strides[axis] *= range.step;
  }
  return view;
}

OpGroup SliceOps() { return kSliceRows; }

}  // namespace edgeinfer
