#include <type_traits>

#include "kernels/micro/loops/parts.h"
#include "kernels/micro/loops/scalar_math.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

using enum BinaryLoop;

template <BinaryLoop kKind, typename T>
auto Apply(T a, T b) {
  if constexpr (kKind == kAdd) return static_cast<T>(a + b);
  if constexpr (kKind == kSub) return static_cast<T>(a - b);
  if constexpr (kKind == kMul) return static_cast<T>(a * b);
  if constexpr (kKind == kDiv) return Divide(a, b);
  // NOLINTBEGIN(misc-redundant-expression): b != b lets NaN through from either side.
  if constexpr (kKind == kMin) return (b < a) | (b != b) ? b : a;
  if constexpr (kKind == kMax) return (a < b) | (b != b) ? b : a;
  // NOLINTEND(misc-redundant-expression)
  if constexpr (kKind == kPRelu) return a < 0 ? a * b : a;
  if constexpr (kKind == kEqual) return static_cast<uint8_t>(a == b);
  if constexpr (kKind == kLess) return static_cast<uint8_t>(a < b);
  if constexpr (kKind == kLessOrEqual) return static_cast<uint8_t>(a <= b);
  if constexpr (kKind == kGreater) return static_cast<uint8_t>(a > b);
  if constexpr (kKind == kGreaterOrEqual) return static_cast<uint8_t>(a >= b);
  if constexpr (kKind == kAnd) return static_cast<uint8_t>((a != 0) & (b != 0));
  if constexpr (kKind == kOr) return static_cast<uint8_t>((a | b) != 0);
}

template <BinaryLoop kKind, typename T, size_t kStepA, size_t kStepB, bool kClamps>
void RowsWithSteps(const RowBlock block) {
  using Result = decltype(Apply<kKind>(T(), T()));
  for (size_t row = 0; row < block.rows; ++row) {
    const T* a = static_cast<const T*>(block.in[0].data) + row * block.in[0].row_stride;
    const T* b = static_cast<const T*>(block.in[1].data) + row * block.in[1].row_stride;
    Result* y = static_cast<Result*>(block.out) + row * block.length;
    const T first_a = *a;
    const T first_b = *b;
    EI_VECTORIZE
    for (size_t i = 0; i < block.length; ++i) {
      Result result = Apply<kKind>(kStepA == 0 ? first_a : a[i], kStepB == 0 ? first_b : b[i]);
      if constexpr (kClamps) result = Clamped(result, block.min, block.max);
      y[i] = result;
    }
  }
}

template <BinaryLoop kKind, typename T, bool kClamps = false>
void Rows(const RowBlock& block) {
  if constexpr (kKind == kAdd && std::is_same_v<T, float> && !kClamps) {
    if (block.min > -__builtin_inff() || block.max < __builtin_inff()) return Rows<kKind, T, true>(block);
  }
  if (block.in[0].step == 0) return RowsWithSteps<kKind, T, 0, 1, kClamps>(block);
  if (block.in[1].step == 0) return RowsWithSteps<kKind, T, 1, 0, kClamps>(block);
  RowsWithSteps<kKind, T, 1, 1, kClamps>(block);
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
      return Rows<kEqual, T>;
    case kLess:
      return Rows<kLess, T>;
    case kLessOrEqual:
      return Rows<kLessOrEqual, T>;
    case kGreater:
      return Rows<kGreater, T>;
    case kGreaterOrEqual:
      return Rows<kGreaterOrEqual, T>;
    default:
      return nullptr;
  }
}

RowFunction FindBinary(BinaryLoop kind, LoopType type) {
  switch (type) {
    case LoopType::kFloat32:
      return kind == kDiv ? Rows<kDiv, float> : kind == kPRelu ? Rows<kPRelu, float> : ForNumbers<float, float>(kind);
    case LoopType::kInt32:
      return ForNumbers<int32_t, uint32_t>(kind);
    case LoopType::kInt64:
      return ForNumbers<int64_t, uint64_t>(kind);
    case LoopType::kBool:
      return kind == kAnd ? Rows<kAnd, uint8_t> : kind == kOr ? Rows<kOr, uint8_t> : nullptr;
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
  return element_size == 4 ? WhereRows<uint32_t> : element_size == 8 ? WhereRows<uint64_t> : nullptr;
}

}  // namespace

void AddBinaryLoops(Loops& loops) {
  loops.binary = FindBinary;
  loops.where = FindWhere;
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
