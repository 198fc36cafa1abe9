#include "transforms/passes.h"

namespace edgeinfer {
namespace {

// Whether `to` holds every value of `from` exactly.
bool IsLossless(DType from, DType to) {
  if (from == DType::kBool) return kNumbers.contains(to);
  if (!kNumbers.contains(from) || !kNumbers.contains(to) || StoredBits(to) <= StoredBits(from)) return false;
  if (IsFloat(from)) return IsFloat(to);
  return !kSigned.contains(from) || !kUnsigned.contains(to);
}

Outcome BypassCast(Rewrite& r) {
  const DType from = r.value("x").type.dtype;
  const DType to = r.root().output()->type.dtype;
  if (from != DType::kUndefined && from == to) return Replace(r.value("x"));
  if (r.root().Is("Cast") || to == DType::kUndefined) return NothingToDo();
  std::vector<Attribute> attributes = r.root().attributes;  // How to saturate and round.
  attributes.push_back({"to", int64_t{static_cast<int>(to)}});
  return Replace(r.Add("Cast", {&r.value("x")}, attributes));
}

Outcome SkipMiddle(Rewrite& r) {
  const DType from = r.value("x").type.dtype;
  const DType middle = r.value("middle").type.dtype;
  const DType to = r.root().output()->type.dtype;
  if (!IsLossless(from, middle)) return Decline("the first of two casts may round or wrap");
  // Out of range, an integer wraps, while a float's result is undefined. Text shows which type it came from.
  if ((IsFloat(middle) != IsFloat(from) && to != from && !IsFloat(to)) || to == DType::kString)
    return Decline("the second of two casts depends on the type between");
  return Replace(*r.AddCopy(r.root(), {&r.value("x")}).output());
}

std::vector<Rule> EliminateNoopCastRules() {
  const Pattern x = Any("x");
  return {{Op("Cast|CastLike", {x}), BypassCast}, {Op("Cast", {Op("Cast", {x}).As("middle")}), SkipMiddle, true}};
}

}  // namespace

const Pass kEliminateNoopCast = {
    .name = "eliminate-noop-cast",
    .description = "Removes a Cast to the same type, and the first of two Casts where it loses nothing",
    .rules = EliminateNoopCastRules,
};

}  // namespace edgeinfer
