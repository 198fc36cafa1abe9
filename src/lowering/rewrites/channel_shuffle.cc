// Exporters write a channel shuffle as Reshape, Transpose and Reshape, which would force the data back to NCHW.
#include "lowering/rewrites/rewrites.h"

namespace edgeinfer {
namespace {

Outcome RecognizeShuffle(Rewrite& r) {
  Value& x = r.value("x");
  const std::optional<Dims>& grouped = r.value("grouped").type.shape;
  const AttributeValue* perm = r.node("dealt").FindAttribute("perm");
  if (x.type.rank() != 4U || !grouped || grouped->size() != 5 || r.root().output()->type.shape != x.type.shape ||
      perm == nullptr || *perm != AttributeValue(std::vector<int64_t>{0, 2, 1, 3, 4}))
    return NothingToDo();
  const Dims& map = *x.type.shape;
  const Dim& groups = (*grouped)[1];
  if (!groups.is_number() || !groups.IsAtLeast(1) || !map[1].is_number() ||
      *grouped != Dims{map[0], groups, ExactQuotient(map[1], groups), map[2], map[3]})
    return NothingToDo();
  return Replace(r.Add("edgeinfer.ChannelShuffle", {&x}, {{"groups", groups.number()}}));
}

std::vector<Rule> ChannelShuffleRules() {
  return {{Op("Reshape", {Op("Transpose", {Op("Reshape", {Any("x")}).As("grouped")}).As("dealt")}), RecognizeShuffle}};
}

}  // namespace

const Pass kRecognizeShuffles = {.name = "recognize-shuffles", .rules = ChannelShuffleRules};

}  // namespace edgeinfer
