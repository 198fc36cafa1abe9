// Reductions along rows and down columns, the positions of extremes, and running sums.
#include "kernels/micro/loops/parts.h"
#include "kernels/micro/loops/row_reduction.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

using enum ReduceLoop;

template <typename T, typename V>
EI_INLINE V Scaled(V value, double scale) {
  if constexpr (std::is_floating_point_v<T>) return value * static_cast<T>(scale);
  return value;
}

template <ReduceLoop kKind, typename T>
__attribute__((noinline)) void Rows(const void* from, void* to, size_t rows, size_t length, double scale) {
  const auto* x = static_cast<const T*>(from);
  for (size_t row = 0; row < rows; ++row, x += length)
    static_cast<T*>(to)[row] = Scaled<T>(ReduceRow<kKind>(x, length), scale);
}

// Combines kCount vectors of `total` with those of `rows` rows.
template <ReduceLoop kKind, typename V, size_t kCount, typename T>
EI_INLINE void CombineRows(const T* total, const T* x, size_t rows, size_t stride, T* y, double scale) {
  constexpr size_t kLanes = kLanesIn<V, T>;
  V results[kCount];
  EI_UNROLL
  for (size_t v = 0; v < kCount; ++v) results[v] = LoadLanes<V>(total + v * kLanes);
  EI_KEEP_LOOP
  for (size_t row = 0; row < rows; ++row) {
    EI_UNROLL
    for (size_t v = 0; v < kCount; ++v)
      results[v] = Combine<kKind, T>(results[v], LoadLanes<V>(x + row * stride + v * kLanes));
  }
  EI_UNROLL
  for (size_t v = 0; v < kCount; ++v) StoreLanes(y + v * kLanes, Scaled<T>(results[v], scale));
}

// Takes several rows a step, so that `y` is read and written less often; but no more than can be prefetched at once.
template <ReduceLoop kKind, typename T>
__attribute__((noinline)) void WideColumns(const T* x, T* y, size_t count, size_t stride, size_t length, double scale) {
  constexpr size_t kVectors = 4;
  constexpr size_t kBlock = kVectors * kLanesIn<Lanes<T>, T>;
  constexpr size_t kPage = 4096;
  const size_t rows_per_step = stride * sizeof(T) < kPage ? 16 : 3;
  const T* total = x;
  size_t k = 1;
  do {
    const size_t more = Fewer(count - k, rows_per_step);
    const T* next = x + (more > 0 ? k * stride : 0);
    k += more;
    const double factor = k == count ? scale : 1;
    size_t done = 0;
    for (; done + kBlock <= length; done += kBlock)
      CombineRows<kKind, Lanes<T>, kVectors>(total + done, next + done, more, stride, y + done, factor);
    ForLanes<T>(
        done, length, [&]<typename V>(V, size_t i) __attribute__((always_inline)) {
          CombineRows<kKind, V, 1>(total + i, next + i, more, stride, y + i, factor);
        });
    total = y;
  } while (k < count);
}

// Many short rows that lie together are first taken as fewer, longer ones.
template <ReduceLoop kKind, typename T>
void Columns(const void* from, void* to, size_t count, size_t stride, size_t length, double scale) {
  constexpr size_t kFold = 16;
  constexpr size_t kShortRow = 32;
  const auto* x = static_cast<const T*>(from);
  auto* y = static_cast<T*>(to);
  if (stride != length || length >= kShortRow || count < 4 * kFold)
    return WideColumns<kKind>(x, y, count, stride, length, scale);
  T folded[2 * kFold * kShortRow];
  const size_t rest = count % kFold;
  WideColumns<kKind>(x, folded, count / kFold, kFold * length, kFold * length, 1);
  __builtin_memcpy(folded + kFold * length, x + (count - rest) * length, rest * length * sizeof(T));
  WideColumns<kKind>(folded, y, kFold + rest, length, length, scale);
}

// A block of lines at a time. Element k of line i is x[k * stride + i * step].
template <ReduceLoop kKind, typename T>
void FindAcross(const T* x, int64_t* y, size_t count, size_t stride, size_t lines, size_t step, bool last) {
  constexpr size_t kBlock = 256;
  T best[kBlock];
  T gathered[kBlock];
  int32_t places[kBlock];
  for (size_t first = 0; first < lines; first += kBlock, x += kBlock * step) {
    const size_t size = Fewer(lines - first, kBlock);
    for (size_t n = 0; n < count; ++n) {
      const size_t k = last ? count - 1 - n : n;
      const T* values = x + k * stride;
      if (step != 1) {
        EI_KEEP_LOOP
        for (size_t i = 0; i < size; ++i) gathered[i] = values[i * step];
        values = gathered;
      }
      if (n == 0) __builtin_memcpy(best, values, size * sizeof(T));
      const int32_t forced = n == 0 ? -1 : 0;
      for (size_t i = 0; i < size; ++i) {
        const T held = best[i];
        const T value = values[i];
        // NOLINTNEXTLINE(misc-redundant-expression): the first NaN wins.
        const bool wins = !(kKind == kMax ? value <= held : held <= value) & (held == held);
        const int32_t mask = -static_cast<int32_t>(wins) | forced;
        places[i] = (static_cast<int32_t>(k) & mask) | (places[i] & ~mask);
        best[i] = wins ? value : held;
      }
    }
    for (size_t i = 0; i < size; ++i) y[first + i] = places[i];
  }
}

// Skips the pieces of the row that do not hold `wanted`, its extreme, and then searches plainly.
template <ReduceLoop kKind, typename T>
size_t Locate(const T* x, size_t length, T wanted, bool last) {
  constexpr size_t kPiece = 256;
  // NOLINTNEXTLINE(misc-redundant-expression): only if the extreme is NaN does the row hold one.
  const auto is_wanted = [=](T value) { return value == wanted || value != value; };
  size_t begin = 0;
  size_t end = length;
  for (; end - begin > kPiece; last ? end -= kPiece : begin += kPiece) {
    T extreme;
    Rows<kKind, T>(x + (last ? end - kPiece : begin), &extreme, 1, kPiece, 1);
    if (is_wanted(extreme)) break;
  }
  if (last) {
    while (end - begin > 1 && !is_wanted(x[end - 1])) --end;
    return end - 1;
  }
  while (end - begin > 1 && !is_wanted(x[begin])) ++begin;
  return begin;
}

template <ReduceLoop kKind, typename T>
void Find(const void* from, int64_t* y, size_t count, size_t stride, size_t lines, bool last) {
  constexpr size_t kShortRow = 24;
  constexpr size_t kGroup = 16;
  const auto* x = static_cast<const T*>(from);
  if (stride != 1 || count < kShortRow)
    return FindAcross<kKind>(x, y, count, stride, lines, stride == 1 ? count : 1, last);
  T extremes[kGroup];
  for (size_t line = 0; line < lines; ++line, x += count) {
    if (line % kGroup == 0) Rows<kKind, T>(x, extremes, Fewer(lines - line, kGroup), count, 1);
    y[line] = static_cast<int64_t>(Locate<kKind>(x, count, extremes[line % kGroup], last));
  }
}

template <typename T, typename Sum>
void RunningSum(const void* from, void* to, size_t count, ptrdiff_t step, size_t length) {
  constexpr size_t kBlock = 256;
  const auto* x = static_cast<const T*>(from);
  auto* y = static_cast<T*>(to);
  if (length == 1) {
    Sum sum = 0;
    for (ptrdiff_t i = 0; count > 0; --count, i += step) y[i] = static_cast<T>(sum += x[i]);
    return;
  }
  for (size_t first = 0; first < length; first += kBlock) {
    const size_t size = Fewer(length - first, kBlock);
    Sum sums[kBlock];
    for (size_t i = 0; i < size; ++i) sums[i] = 0;
    for (size_t k = 0; k < count; ++k) {
      const ptrdiff_t row = static_cast<ptrdiff_t>(k) * step + static_cast<ptrdiff_t>(first);
      EI_VECTORIZE
      for (size_t i = 0; i < size; ++i) (y + row)[i] = static_cast<T>(sums[i] += (x + row)[i]);
    }
  }
}

template <typename T, typename Sum = T>
constexpr Reducer kSums = {Rows<kSum, T>, Columns<kSum, T>, nullptr, RunningSum<T, Sum>};

template <typename T>
Reducer Extremes(ReduceLoop kind) {
  if (kind == kMax) return {Rows<kMax, T>, Columns<kMax, T>, Find<kMax, T>};
  return kind == kMin ? Reducer{Rows<kMin, T>, Columns<kMin, T>, Find<kMin, T>} : Reducer{};
}

Reducer FindReducer(ReduceLoop kind, LoopType type) {
  switch (type) {
    case LoopType::kFloat32:
      if (kind == kProduct) return {Rows<kProduct, float>, Columns<kProduct, float>};
      return kind == kSum ? kSums<float, double> : Extremes<float>(kind);
    case LoopType::kFloat64:
      return kind == kSum ? kSums<double> : Reducer{};
    case LoopType::kInt32:
      return kind == kSum ? kSums<uint32_t> : Extremes<int32_t>(kind);
    case LoopType::kInt64:
      return kind == kSum ? kSums<uint64_t> : Extremes<int64_t>(kind);
    case LoopType::kUint8:
    case LoopType::kBool:
      return Extremes<uint8_t>(kind);
    default:
      return {};
  }
}

}  // namespace

void AddReductionLoops(Loops& loops) {
  loops.reducer = FindReducer;
  loops.reduce_rows = [](ReduceLoop kind, const float* x, float* y, size_t rows, size_t length, float scale) {
    FindReducer(kind, LoopType::kFloat32).rows(x, y, rows, length, scale);
  };
  loops.reduce_columns = [](ReduceLoop kind, const float* x, float* y, size_t count, size_t stride, size_t length,
                            float scale) {
    FindReducer(kind, LoopType::kFloat32).columns(x, y, count, stride, length, scale);
  };
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
