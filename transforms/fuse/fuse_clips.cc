#include "transforms/passes.h"

namespace edgeinfer {
namespace {

Outcome FuseClips(Rewrite& r) {
  const std::optional<Clamp> first = ClampOf(r.node("middle"));
  const std::optional<Clamp> second = ClampOf(r.root());
  Value& x = r.value("x");
  if (!first || !second) return Decline("a bound is not a constant");
  if (!IsFloat(x.type.dtype)) return Decline("the input is not known to be floating point");
  return Replace(r.AddClip(x, first->Then(*second), x.type.dtype));
}

std::vector<Rule> FuseClipsRules() {
  return {{Op("Relu|Clip", {Op("Relu|Clip", {Any("x")}).As("middle")}), FuseClips}};
}

}  // namespace

const Pass kFuseClips = {
    .name = "fuse-clips",
    .description = "Merges Relu and Clip in a row into one",
    .level = EI_LEVEL_ALL,
    .rules = FuseClipsRules,
};

}  // namespace edgeinfer
