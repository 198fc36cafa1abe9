#include "kernels/micro/loops/parts.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

template <typename From, typename To>
void Cast(const void* from, void* to, size_t count) {
  const auto* x = static_cast<const From*>(from);
  auto* y = static_cast<To*>(to);
  EI_VECTORIZE
  for (size_t i = 0; i < count; ++i) y[i] = static_cast<To>(x[i]);
}

template <typename To>
void CastBool(const void* from, void* to, size_t count) {
  const auto* x = static_cast<const uint8_t*>(from);
  auto* y = static_cast<To*>(to);
  EI_VECTORIZE
  for (size_t i = 0; i < count; ++i) y[i] = static_cast<To>(static_cast<int32_t>(x[i] != 0));
}

template <typename To>
CastFunction FromIntegers(LoopType from) {
  switch (from) {
    case LoopType::kInt32:
      return Cast<int32_t, To>;
    case LoopType::kInt64:
      return Cast<int64_t, To>;
    case LoopType::kUint8:
      return Cast<uint8_t, To>;
    case LoopType::kInt8:
      return Cast<int8_t, To>;
    case LoopType::kBool:
      return CastBool<To>;
    default:
      return nullptr;
  }
}

// Floats to integers are left to the reference kernel, which defines what happens out of range.
CastFunction FindCast(LoopType from, LoopType to) {
  switch (to) {
    case LoopType::kFloat32:
      return FromIntegers<float>(from);
    case LoopType::kInt32:
      return FromIntegers<int32_t>(from);
    case LoopType::kInt64:
      return FromIntegers<int64_t>(from);
    case LoopType::kBool:
      return from == LoopType::kFloat32 ? Cast<float, bool> : FromIntegers<bool>(from);
    default:
      return nullptr;
  }
}

}  // namespace

void AddCastLoops(Loops& loops) { loops.cast = FindCast; }

}  // namespace edgeinfer::EI_INSTRUCTION_SET
