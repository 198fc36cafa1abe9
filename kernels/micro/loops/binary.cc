#include <type_traits>

#include "kernels/micro/loops/parts.h"
#include "kernels/micro/loops/scalar_math.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

using enum BinaryLoop;

// As fmodf(). With a small quotient, every step is exact in double precision.
float Remainder(float a, float b) {
  const double quotient = static_cast<double>(a) / b;
  if (!(__builtin_fabs(quotient) < 0x1p28) || __builtin_isinf(b) != 0) return __builtin_fmodf(a, b);
  return __builtin_copysignf(static_cast<float>(a - static_cast<int32_t>(quotient) * static_cast<double>(b)), a);
}

template <BinaryLoop kKind, typename T>
auto Apply(T a, T b) {
  if constexpr (kKind == kAdd) return static_cast<T>(a + b);
  if constexpr (kKind == kSub) return static_cast<T>(a - b);
  if constexpr (kKind == kMul) return static_cast<T>(a * b);
  if constexpr (kKind == kDiv && std::is_same_v<T, float>) return Divide(a, b);
  if constexpr (kKind == kDiv && std::is_same_v<T, double>) return a / b;
  if constexpr (kKind == kPow) return __builtin_powf(a, b);
  if constexpr (kKind == kFmod) return Remainder(a, b);
  // NOLINTBEGIN(misc-redundant-expression): b != b lets NaN through from either side.
  if constexpr (kKind == kMin) return (b < a) | (b != b) ? b : a;
  if constexpr (kKind == kMax) return (a < b) | (b != b) ? b : a;
  // NOLINTEND(misc-redundant-expression)
  if constexpr (kKind == kPRelu) return a < 0 ? a * b : a;
  if constexpr (kKind == kEqual) return static_cast<uint8_t>(a == b);
  if constexpr (kKind == kLess) return static_cast<uint8_t>(a < b);
  if constexpr (kKind == kLessOrEqual) return static_cast<uint8_t>(a <= b);
  if constexpr (kKind == kAnd) return static_cast<T>(a & b);
  if constexpr (kKind == kOr) return static_cast<T>(a | b);
  if constexpr (kKind == kXor) return static_cast<T>(a ^ b);
  if constexpr (kKind == kShiftLeft) return static_cast<T>(a << (b < 8 ? b : 8));  // Of bytes only.
  if constexpr (kKind == kShiftRight) return static_cast<T>(a >> (b < 8 ? b : 8));
}

// Any byte but 0 is true.
template <typename T>
auto Normalized(std::conditional_t<std::is_same_v<T, bool>, uint8_t, T> value) {
  if constexpr (std::is_same_v<T, bool>) return value < 1 ? value : uint8_t{1};
  if constexpr (!std::is_same_v<T, bool>) return value;
}

template <BinaryLoop kKind, typename T, size_t kStepA, size_t kStepB, bool kClamps>
void RowsWithSteps(const RowBlock& block) {
  using Stored = decltype(Normalized<T>(0));
  using Result = decltype(Apply<kKind>(Stored(), Stored()));
  // A result could overwrite the block, for all the compiler knows.
  const size_t length = block.length;
  const float min = block.min;
  const float max = block.max;
  for (size_t row = 0; row < block.rows; ++row) {
    const Stored* a = static_cast<const Stored*>(block.in[0].data) + row * block.in[0].row_stride;
    const Stored* b = static_cast<const Stored*>(block.in[1].data) + row * block.in[1].row_stride;
    Result* y = static_cast<Result*>(block.out) + row * length;
    const Stored first_a = *a;
    const Stored first_b = *b;
    EI_VECTORIZE
    for (size_t i = 0; i < length; ++i) {
      const Result result =
          Apply<kKind>(Normalized<T>(kStepA == 0 ? first_a : a[i]), Normalized<T>(kStepB == 0 ? first_b : b[i]));
      y[i] = kClamps ? static_cast<Result>(Clamped(static_cast<float>(result), min, max)) : result;
    }
  }
}

// The order of the operands saves a loop: a > b is b < a.
template <RowFunction kRows>
void Swapped(const RowBlock& block) {
  RowBlock swapped = block;
  swapped.in[0] = block.in[1];
  swapped.in[1] = block.in[0];
  kRows(swapped);
}

template <BinaryLoop kKind, typename T, bool kClamps = false>
__attribute__((noinline)) void Rows(const RowBlock& block) {
  if constexpr (kKind == kAdd && std::is_same_v<T, float> && !kClamps) {
    if (block.min > -__builtin_inff() || block.max < __builtin_inff()) return Rows<kKind, T, true>(block);
  }
  constexpr bool kCommutes = kKind == kAdd || kKind == kMul || kKind == kEqual || kKind == kAnd || kKind == kOr ||
                             kKind == kXor || ((kKind == kMin || kKind == kMax) && std::is_integral_v<T>);
  if (block.in[1].step == 0) return RowsWithSteps<kKind, T, 1, 0, kClamps>(block);
  if (block.in[0].step != 0) return RowsWithSteps<kKind, T, 1, 1, kClamps>(block);
  if constexpr (kCommutes) return Swapped<Rows<kKind, T, kClamps>>(block);
  if constexpr (!kCommutes) return RowsWithSteps<kKind, T, 0, 1, kClamps>(block);
}

template <typename T>
RowFunction ForBits(BinaryLoop kind) {
  return kind == kAnd ? Rows<kAnd, T> : kind == kOr ? Rows<kOr, T> : kind == kXor ? Rows<kXor, T> : nullptr;
}

// Integer arithmetic is done in `Wrapping`, where overflow is defined.
template <typename T, typename Wrapping>
RowFunction ForNumbers(BinaryLoop kind) {
  switch (kind) {
    case kAdd:
      return Rows<kAdd, Wrapping>;
    case kSub:
      return Rows<kSub, Wrapping>;
    case kMul:
      return Rows<kMul, Wrapping>;
    case kMin:
      return Rows<kMin, T>;
    case kMax:
      return Rows<kMax, T>;
    case kEqual:
      return Rows<kEqual, Wrapping>;
    case kLess:
      return Rows<kLess, T>;
    case kLessOrEqual:
      return Rows<kLessOrEqual, T>;
    case kGreater:
      return Swapped<Rows<kLess, T>>;
    case kGreaterOrEqual:
      return Swapped<Rows<kLessOrEqual, T>>;
    default:
      if constexpr (std::is_integral_v<T>) return ForBits<Wrapping>(kind);
      if constexpr (!std::is_integral_v<T>) return kind == kDiv ? Rows<kDiv, T> : nullptr;
  }
}

RowFunction FindBinary(BinaryLoop kind, LoopType type) {
  switch (type) {
    case LoopType::kFloat32:
      if (kind == kPow || kind == kFmod) return kind == kPow ? Rows<kPow, float> : Rows<kFmod, float>;
      return kind == kPRelu ? Rows<kPRelu, float> : ForNumbers<float, float>(kind);
    case LoopType::kFloat64:
      return ForNumbers<double, double>(kind);
    case LoopType::kUint8:
      if (kind == kShiftLeft) return Rows<kShiftLeft, uint8_t>;
      return kind == kShiftRight ? Rows<kShiftRight, uint8_t> : ForNumbers<uint8_t, uint8_t>(kind);
    case LoopType::kInt32:
      return ForNumbers<int32_t, uint32_t>(kind);
    case LoopType::kInt64:
      return ForNumbers<int64_t, uint64_t>(kind);
    case LoopType::kBool:
      return kind == kEqual ? Rows<kEqual, bool> : ForBits<bool>(kind);
    default:
      return nullptr;
  }
}

template <typename T, size_t kStepA, size_t kStepB>
void Select(const uint8_t* condition, const T* a, const T* b, T* y, size_t length) {
  EI_VECTORIZE
  for (size_t i = 0; i < length; ++i) {
    const T if_true = a[i * kStepA];
    const T if_false = b[i * kStepB];
    y[i] = condition[i] != 0 ? if_true : if_false;
  }
}

template <typename T>
void WhereRows(const RowBlock& block) {
  const size_t step_a = block.in[1].step;
  const size_t step_b = block.in[2].step;
  const size_t length = block.length;
  for (size_t row = 0; row < block.rows; ++row) {
    const uint8_t* condition = static_cast<const uint8_t*>(block.in[0].data) + row * block.in[0].row_stride;
    const T* a = static_cast<const T*>(block.in[1].data) + row * block.in[1].row_stride;
    const T* b = static_cast<const T*>(block.in[2].data) + row * block.in[2].row_stride;
    T* y = static_cast<T*>(block.out) + row * length;
    if (block.in[0].step == 0) {
      const T* chosen = *condition != 0 ? a : b;
      const size_t step = *condition != 0 ? step_a : step_b;
      for (size_t i = 0; i < length; ++i) y[i] = chosen[i * step];
    } else if (step_a == 0) {
      (step_b == 0 ? Select<T, 0, 0> : Select<T, 0, 1>)(condition, a, b, y, length);
    } else {
      (step_b == 0 ? Select<T, 1, 0> : Select<T, 1, 1>)(condition, a, b, y, length);
    }
  }
}

RowFunction FindWhere(size_t element_size) {
  if (element_size == 1) return WhereRows<uint8_t>;
  return element_size == 4 ? WhereRows<uint32_t> : element_size == 8 ? WhereRows<uint64_t> : nullptr;
}

}  // namespace

void AddBinaryLoops(Loops& loops) {
  loops.binary = FindBinary;
  loops.where = FindWhere;
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
