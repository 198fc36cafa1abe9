#include "base/compare.h"

#include <cmath>
#include <cstring>

namespace edgeinfer {
namespace {

bool Passes(const Tensor& got, const Tensor& want, int64_t i, const Tolerance& tolerance) {
  const size_t size = want.element_size();
  if (std::memcmp(got.bytes() + static_cast<size_t>(i) * size, want.bytes() + static_cast<size_t>(i) * size, size) == 0)
    return true;
  const bool is_real = (kFloats | kSmallFloats).contains(want.dtype());
  if (!is_real && !(tolerance.covers_integers && kIntegers.contains(want.dtype()))) return false;
  const double a = got.Real(i);
  const double b = want.Real(i);
  if (!std::isfinite(b)) return std::isnan(b) && std::isnan(a);
  return std::abs(a - b) <= tolerance.absolute + tolerance.relative * std::abs(b);
}

std::string Show(const Tensor& tensor, int64_t i) {
  if (tensor.dtype() == DType::kString) return fmt::format("'{}'", tensor.Text(i));
  if ((kFloats | kSmallFloats).contains(tensor.dtype())) return fmt::format("{:.8g}", tensor.Real(i));
  return kArithmetic.contains(tensor.dtype()) ? std::to_string(tensor.Integer(i)) : "other bits";
}

}  // namespace

std::optional<std::string> FindMismatch(const Tensor& got, const Tensor& want, const Tolerance& tolerance) {
  if (!got.SameTypeAndShape(want)) return fmt::format("got {}, expected {}", got, want);
  if (want.dtype() == DType::kSequence) {
    for (size_t i = 0; i < want.items().size(); ++i) {
      if (const auto mismatch = FindMismatch(got.items()[i], want.items()[i], tolerance))
        return fmt::format("item {}: {}", i, *mismatch);
    }
    return std::nullopt;
  }
  int64_t failures = 0;
  int64_t first = 0;
  for (int64_t i = 0; i < want.count(); ++i) {
    if (!Passes(got, want, i, tolerance) && failures++ == 0) first = i;
  }
  if (failures == 0) return std::nullopt;
  return fmt::format("{} of {} elements differ; the first, at {}, is {} instead of {}", failures, want.count(), first,
                     Show(got, first), Show(want, first));
}

double LargestMagnitude(const Tensor& tensor) {
  double largest = 0;
  if (tensor.dtype() == DType::kSequence) {
    for (const Tensor& item : tensor.items()) largest = std::max(largest, LargestMagnitude(item));
  }
  for (int64_t i = 0; i < tensor.count() && kNumbers.contains(tensor.dtype()); ++i) {
    if (std::isfinite(tensor.Real(i))) largest = std::max(largest, std::abs(tensor.Real(i)));
  }
  return largest;
}

}  // namespace edgeinfer
