// Loops from one dense run to another, of any types: casts, predicates, and functions of integers.
#include <type_traits>

#include "kernels/micro/loops/parts.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

template <typename From, typename To, typename Function>
constexpr CastFunction MapOf(Function /*function*/) {
  return [](const void* from, void* to, size_t count) {
    const auto* x = static_cast<const From*>(from);
    auto* y = static_cast<To*>(to);
    EI_VECTORIZE
    for (size_t i = 0; i < count; ++i) y[i] = static_cast<To>(Function()(x[i]));
  };
}

// As the reference kernel has it: NaN gives 0, a real saturates at 64 bits, and that wraps around to the type.
template <typename From, typename To>
void Truncate(const void* from, void* to, size_t count) {
  const auto* x = static_cast<const From*>(from);
  auto* y = static_cast<To*>(to);
  int32_t unusual = 0;
  EI_VECTORIZE
  for (size_t i = 0; i < count; ++i) {
    const From value = (x[i] < 0 ? -x[i] : x[i]) < 0x1p31F ? x[i] : -0x1p31F;
    const auto whole = static_cast<int32_t>(value);
    unusual |= whole == INT32_MIN ? 1 : 0;
    y[i] = static_cast<To>(whole);
  }
  for (size_t i = 0; unusual != 0 && i < count; ++i) {
    // NOLINTNEXTLINE(misc-redundant-expression)
    const From value = x[i] != x[i] ? 0 : x[i] < -0x1p63F ? -0x1p63F : x[i];
    y[i] = static_cast<To>(value >= 0x1p63F ? INT64_MAX : static_cast<int64_t>(value));
  }
}

template <typename From, typename To>
constexpr CastFunction Converter() {
  if constexpr (std::is_same_v<To, bool>) {
    return MapOf<From, uint8_t>([](From v) { return v != 0; });
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    return Truncate<From, To>;
  } else {
    return MapOf<From, To>([](From v) { return v; });
  }
}

template <typename To>
CastFunction CastTo(LoopType from) {
  switch (from) {
    case LoopType::kFloat32:
      return Converter<float, To>();
    case LoopType::kFloat64:
      return Converter<double, To>();
    case LoopType::kInt32:
      return Converter<int32_t, To>();
    case LoopType::kInt64:
      return Converter<int64_t, To>();
    case LoopType::kUint8:
      return Converter<uint8_t, To>();
    case LoopType::kInt8:
      return Converter<int8_t, To>();
    default:
      // Any byte but 0 is true. GCC would not vectorize a comparison here.
      return MapOf<uint8_t, To>([](uint8_t v) { return (v + 255) >> 8; });
  }
}

CastFunction FindCast(LoopType from, LoopType to) {
  switch (to) {
    case LoopType::kFloat32:
      return CastTo<float>(from);
    case LoopType::kFloat64:
      return CastTo<double>(from);
    case LoopType::kInt32:
      return CastTo<int32_t>(from);
    case LoopType::kInt64:
      return CastTo<int64_t>(from);
    case LoopType::kBool:
      return CastTo<bool>(from);
    default:
      return CastTo<uint8_t>(from);
  }
}

template <typename T>
CastFunction OnIntegers(MapLoop kind) {
  using Wrapping = std::make_unsigned_t<T>;
  switch (kind) {
    case MapLoop::kAbs:
      return MapOf<T, T>([](T v) { return v < 0 ? -static_cast<Wrapping>(v) : static_cast<Wrapping>(v); });
    case MapLoop::kNeg:
      return MapOf<Wrapping, Wrapping>([](Wrapping v) { return -v; });
    case MapLoop::kSign:
      return MapOf<T, T>([](T v) { return v < 0 ? -1 : v > 0 ? 1 : v; });
    default:
      return nullptr;
  }
}

CastFunction OnFloats(MapLoop kind) {
  switch (kind) {
    case MapLoop::kIsNan:
      return MapOf<float, uint8_t>([](float v) { return v != v; });  // NOLINT(misc-redundant-expression)
    case MapLoop::kIsInf:
      return MapOf<float, uint8_t>([](float v) { return __builtin_fabsf(v) == __builtin_inff(); });
    case MapLoop::kIsPositiveInf:
      return MapOf<float, uint8_t>([](float v) { return v == __builtin_inff(); });
    case MapLoop::kIsNegativeInf:
      return MapOf<float, uint8_t>([](float v) { return v == -__builtin_inff(); });
    default:
      return nullptr;
  }
}

CastFunction FindMap(MapLoop kind, LoopType type) {
  if (kind == MapLoop::kNot) return MapOf<uint8_t, uint8_t>([](uint8_t v) { return v == 0; });
  if (type == LoopType::kFloat32) return OnFloats(kind);
  return type == LoopType::kInt32   ? OnIntegers<int32_t>(kind)
         : type == LoopType::kInt64 ? OnIntegers<int64_t>(kind)
                                    : nullptr;
}

template <typename T>
void Clip(const void* from, void* to, size_t count, const void* min, const void* max) {
  const T low = *static_cast<const T*>(min);
  const T high = *static_cast<const T*>(max);
  EI_VECTORIZE
  for (size_t i = 0; i < count; ++i) {
    const T value = static_cast<const T*>(from)[i];
    const T raised = value < low ? low : value;
    static_cast<T*>(to)[i] = high < raised ? high : raised;
  }
}

ClipFunction FindClip(LoopType type) {
  if (type == LoopType::kFloat32) return Clip<float>;
  return type == LoopType::kInt32 ? Clip<int32_t> : type == LoopType::kInt64 ? Clip<int64_t> : nullptr;
}

}  // namespace

void AddCastLoops(Loops& loops) {
  loops.cast = FindCast;
  loops.map = FindMap;
  loops.clip = FindClip;
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
