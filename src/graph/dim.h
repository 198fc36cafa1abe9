#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/dtype.h"
#include "base/shape.h"

namespace edgeinfer {

// The size of an axis: a number, `scale * (a product of symbols) + offset`, or unknown. A symbol stands for one
// size that only a run will tell. Arithmetic whose result has no such form gives unknown.
class Dim {
 public:
  Dim() = default;                                         // Unknown.
  Dim(int64_t value) : offset_(value), unknown_(false) {}  // NOLINT(google-explicit-constructor)
  static Dim NewSymbol();

  bool is_number() const { return !unknown_ && scale_ == 0; }
  bool is_unknown() const { return unknown_; }
  int64_t number() const;

  // Provably equal. Unknown equals nothing, not even itself.
  bool operator==(const Dim& other) const;
  // Provably different, which is more than !(a == b).
  bool DiffersFrom(const Dim& other) const { return is_number() && other.is_number() && offset_ != other.offset_; }
  // Provably at least `bound`, given that no symbol is negative.
  bool IsAtLeast(int64_t bound) const { return !unknown_ && scale_ >= 0 && offset_ >= bound; }

  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }
  friend Dim operator*(const Dim& a, const Dim& b);
  // a / b where that provably leaves no remainder, else unknown.
  friend Dim ExactQuotient(const Dim& a, const Dim& b);

 private:
  using Symbols = std::array<uint32_t, 3>;  // Descending, and 0 where unused.
  static Dim Make(int64_t scale, const Symbols& symbols, int64_t offset);

  int64_t scale_ = 0;
  int64_t offset_ = 0;
  Symbols symbols_{};
  bool unknown_ = true;
};

using Dims = std::vector<Dim>;

std::string ToString(const Dim& dim);  // "?" unless it is a number.
std::string ToString(const Dims& dims);

Dims ToDims(std::span<const int64_t> values);
std::optional<std::vector<int64_t>> ToNumbers(const Dims& dims);
Dim Product(std::span<const Dim> dims);

// The better known of two sizes that a valid model makes equal.
Dim Unify(const Dim& a, const Dim& b);

// NumPy's broadcasting. Fails if the shapes cannot be compatible.
Dims Broadcast(const Dims& a, const Dims& b);

// What is known of a tensor before a run.
struct TensorType {
  DType dtype = DType::kUndefined;
  std::optional<Dims> shape;             // Empty while even the rank is unknown, and for a sequence.
  DType item_dtype = DType::kUndefined;  // Of a sequence, a map's values, or what an optional holds.

  std::optional<size_t> rank() const { return shape ? std::optional(shape->size()) : std::nullopt; }
  std::optional<Shape> StaticShape() const;
};

std::string ToString(const TensorType& type);

}  // namespace edgeinfer
