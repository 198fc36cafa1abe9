#include "graph/dim.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <limits>

#include "base/text.h"

namespace edgeinfer {

Dim Dim::NewSymbol() {
  static std::atomic<uint32_t> last = 0;
  uint32_t symbol = ++last;
  if (symbol == 0) symbol = ++last;
  return Make(1, {symbol}, 0);
}

Dim Dim::Make(int64_t scale, const Symbols& symbols, int64_t offset) {
  if (scale == 0) return offset;
  Dim dim = offset;
  dim.scale_ = scale;
  dim.symbols_ = symbols;
  return dim;
}

int64_t Dim::number() const {
  EI_ASSERT(is_number());
  return offset_;
}

bool Dim::operator==(const Dim& other) const {
  return !unknown_ && !other.unknown_ && scale_ == other.scale_ && offset_ == other.offset_ &&
         symbols_ == other.symbols_;
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.unknown_ || b.unknown_ || (a.scale_ != 0 && b.scale_ != 0 && a.symbols_ != b.symbols_)) return {};
  int64_t scale = 0;
  int64_t offset = 0;
  if (__builtin_add_overflow(a.scale_, b.scale_, &scale) || __builtin_add_overflow(a.offset_, b.offset_, &offset)) {
    return {};
  }
  return Dim::Make(scale, a.scale_ != 0 ? a.symbols_ : b.symbols_, offset);
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a == 0 || b == 0) return 0;
  if (a.unknown_ || b.unknown_) return {};
  if (a.is_number() && !b.is_number()) return b * a;
  int64_t scale = 0;
  if (b.is_number()) {
    int64_t offset = 0;
    const bool overflow =
        __builtin_mul_overflow(a.scale_, b.offset_, &scale) || __builtin_mul_overflow(a.offset_, b.offset_, &offset);
    return overflow ? Dim() : Dim::Make(scale, a.symbols_, offset);
  }
  if (a.offset_ != 0 || b.offset_ != 0 || __builtin_mul_overflow(a.scale_, b.scale_, &scale)) return {};
  std::array<uint32_t, 6> merged{};
  std::merge(a.symbols_.begin(), a.symbols_.end(), b.symbols_.begin(), b.symbols_.end(), merged.begin(),
             std::greater<>());
  return merged[3] != 0 ? Dim() : Dim::Make(scale, {merged[0], merged[1], merged[2]}, 0);
}

Dim ExactQuotient(const Dim& a, const Dim& b) {
  if (a.unknown_ || b.unknown_) return {};
  if (b.is_number()) {
    const int64_t divisor = b.offset_;
    if (divisor <= 0 || a.scale_ % divisor != 0 || a.offset_ % divisor != 0) return {};
    return Dim::Make(a.scale_ / divisor, a.symbols_, a.offset_ / divisor);
  }
  if (a == b) return 1;
  if (a.is_number() || a.offset_ != 0 || b.offset_ != 0 || b.scale_ < 0 || a.scale_ % b.scale_ != 0) return {};
  Dim::Symbols rest = a.symbols_;
  for (const uint32_t symbol : b.symbols_) {
    auto* found = std::find(rest.begin(), rest.end(), symbol);
    if (symbol != 0 && found == rest.end()) return {};
    if (symbol != 0) *found = 0;
  }
  std::sort(rest.begin(), rest.end(), std::greater<>());
  return rest[0] == 0 ? Dim(a.scale_ / b.scale_) : Dim::Make(a.scale_ / b.scale_, rest, 0);
}

std::string ToString(const Dim& dim) { return dim.is_number() ? std::to_string(dim.number()) : "?"; }

std::string ToString(const Dims& dims) { return "[" + Join(dims, ",") + "]"; }

Dims ToDims(std::span<const int64_t> values) { return {values.begin(), values.end()}; }

std::optional<std::vector<int64_t>> ToNumbers(const Dims& dims) {
  std::vector<int64_t> numbers;
  numbers.reserve(dims.size());
  for (const Dim& dim : dims) {
    if (!dim.is_number()) return std::nullopt;
    numbers.push_back(dim.number());
  }
  return numbers;
}

Dim Product(std::span<const Dim> dims) {
  Dim product = 1;
  for (const Dim& dim : dims) product = product * dim;
  return product;
}

Dim Unify(const Dim& a, const Dim& b) { return b.is_number() || a.is_unknown() ? b : a; }

Dims Broadcast(const Dims& a, const Dims& b) {
  Dims result(std::max(a.size(), b.size()));
  for (size_t back = 1; back <= result.size(); ++back) {
    const Dim x = back <= a.size() ? a[a.size() - back] : 1;
    const Dim y = back <= b.size() ? b[b.size() - back] : 1;
    Dim& out = result[result.size() - back];
    if (x == 1 || x == y) {
      out = y;
    } else if (y == 1) {
      out = x;
    } else if (x.is_number() || y.is_number()) {  // Two different symbols leave it open, as either may be 1.
      Require(!x.DiffersFrom(y), "shapes {} and {} cannot be broadcast together", a, b);
      out = Unify(x, y);
    }
  }
  return result;
}

std::optional<Shape> TensorType::StaticShape() const {
  if (!shape) return std::nullopt;
  Shape sizes;
  for (const Dim& dim : *shape) {
    if (!dim.is_number()) return std::nullopt;
    sizes.push_back(dim.number());
  }
  return sizes;
}

std::string ToString(const TensorType& type) {
  return type.shape ? fmt::format("{} {}", type.dtype, *type.shape) : ToString(type.dtype);
}

}  // namespace edgeinfer
