#include "cli/output/tensor_text.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/tensor_json.h"
#include "base/text.h"
#include "cli/output/console.h"

namespace edgeinfer {
namespace {

constexpr int64_t kShownValues = 10;

}  // namespace

std::string FirstValues(const Tensor& tensor) {
  std::vector<std::string> values;
  for (int64_t i = 0; i < std::min(tensor.count(), kShownValues); ++i) {
    values.push_back(IsFloat(tensor.dtype())            ? fmt::format("{:.5g}", tensor.Real(i))
                     : tensor.dtype() == DType::kString ? fmt::format("\"{}\"", OnOneLine(tensor.Text(i)))
                                                        : ElementAsJson(tensor, i).text());
  }
  return Join(values, ", ") + (tensor.count() > kShownValues ? ", ..." : "");
}

std::string DescribeTensor(const Tensor& tensor) {
  std::string text = fmt::format("  [{}]\n", FirstValues(tensor));
  if (tensor.count() < 2 || !kNumbers.contains(tensor.dtype())) return text;
  double least = std::numeric_limits<double>::infinity();
  double most = -least;
  double sum = 0;
  int64_t top = 0;
  int64_t nans = 0;
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const double value = tensor.Real(i);
    nans += std::isnan(value) ? 1 : 0;
    sum += std::isnan(value) ? 0 : value;
    least = std::min(least, value);
    if (value > most) top = i;
    most = std::max(most, value);
  }
  return text + fmt::format("  min {:.5g}, mean {:.5g}, max {:.5g} at index {}{}\n", least,
                            sum / static_cast<double>(tensor.count() - nans), most, top,
                            nans > 0 ? fmt::format("; {} are NaN", nans) : "");
}

}  // namespace edgeinfer
