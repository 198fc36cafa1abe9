#include <map>

#include "ops/tensor/slice.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

struct Bounds {
  int64_t start;
  int64_t end;
  int64_t step;

  bool counts_from_front() const { return start >= 0 && start < kSliceToEnd && end >= 0 && step == 1; }
};

// By axis.
std::optional<std::map<int64_t, Bounds>> BoundsOf(Rewrite& r, const Node& node) {
  const auto& slice = r.op<Slice>(node);
  const Operands in(node);
  const std::optional<IntList> starts = slice.starts.Get(in);
  const std::optional<IntList> ends = slice.ends.Get(in);
  const std::optional<IntList> axes = slice.axes.Get(in);
  const std::optional<IntList> steps = slice.steps.Get(in);
  if (!starts || !ends || !axes || !steps || !in[0].type.shape) return std::nullopt;
  const Shape resolved = ResolveAxes(slice, *axes, in[0].rank());
  std::map<int64_t, Bounds> bounds;
  for (size_t i = 0; i < starts->size(); ++i)
    bounds[resolved[i]] = {(*starts)[i], (*ends)[i], steps->empty() ? 1 : (*steps)[i]};
  return bounds;
}

Outcome MergeSlices(Rewrite& r) {
  auto merged = BoundsOf(r, r.node("middle"));
  const auto second = BoundsOf(r, r.root());
  if (!merged || !second) return Decline("the bounds or the rank are not constant");
  for (const auto& [axis, next] : *second) {
    const auto [entry, is_new] = merged->emplace(axis, next);
    if (is_new) continue;
    Bounds& first = entry->second;
    if (!first.counts_from_front() || !next.counts_from_front())
      return Decline("both slice one axis, with a step or from its end");
    first = {first.start + next.start,
             next.end >= kSliceToEnd ? first.end : std::min(first.end, first.start + next.end), 1};
  }
  Shape axes;
  Shape starts;
  Shape ends;
  Shape steps;
  for (const auto& [axis, bounds] : *merged) {
    axes.push_back(axis);
    starts.push_back(bounds.start);
    ends.push_back(bounds.end);
    steps.push_back(bounds.step);
  }
  Node& slice = r.AddNode("Slice", {&r.value("x")});
  r.SetIntsArgument(slice, "starts", starts, 10);
  r.SetIntsArgument(slice, "ends", ends, 10);
  r.SetIntsArgument(slice, "axes", axes, 10);
  if (steps != Shape(steps.size(), 1)) r.SetIntsArgument(slice, "steps", steps, 10);
  return Replace(*slice.output());
}

std::vector<Rule> MergeSlicesRules() { return {{Op("Slice", {Op("Slice", {Any("x")}).As("middle")}), MergeSlices}}; }

}  // namespace

const Pass kMergeSlices = {
    .name = "merge-slices",
    .description = "Merges chains of Slice",
    .rules = MergeSlicesRules,
};

}  // namespace edgeinfer
