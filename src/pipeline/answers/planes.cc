#include "pipeline/answers/planes.h"

#include <cmath>

#include "pipeline/batch_axis.h"

namespace edgeinfer {
namespace {

// The two axes that have the input's proportions are the rows and columns.
std::optional<Planes> PlanesOf(const NamedTensor& output, const std::optional<Placement>& placement) {
  const Tensor& tensor = output.tensor;
  const size_t rank = tensor.rank();
  if (!kArithmetic.contains(tensor.dtype()) || rank < 2 || tensor.count() == 0) return std::nullopt;
  const int64_t a = rank > 2 ? tensor.dim(rank - 3) : 1;
  const int64_t b = tensor.dim(rank - 2);
  const int64_t c = tensor.dim(rank - 1);
  const auto distortion = [&](int64_t height, int64_t width) {
    const double wanted =
        placement ? static_cast<double>(placement->input_width) / static_cast<double>(placement->input_height) : 1;
    return std::abs(std::log(static_cast<double>(width) / static_cast<double>(height) / wanted));
  };
  const bool last = a > 1 && (c == 1 || (placement ? distortion(a, b) < distortion(b, c) : c < a));
  const Planes planes = last ? Planes{&output, c, a, b, true} : Planes{&output, a, b, c, false};
  const bool lies_on_input = !placement || distortion(planes.height, planes.width) < std::log(2.5);
  return lies_on_input && a * b * c == tensor.count() && planes.height > 1 && planes.width > 1 ? std::optional(planes)
                                                                                               : std::nullopt;
}

}  // namespace

Planes ChoosePlanes(std::span<const NamedTensor> outputs, const std::optional<Placement>& placement) {
  std::optional<Planes> chosen;
  for (const NamedTensor& output : outputs) {
    const std::optional<Planes> planes = PlanesOf(output, placement);
    if (planes && (!chosen || (planes->channels == 1 && chosen->channels > 1))) chosen = planes;
  }
  if (!chosen)
    Fail("it needs an output with rows and columns in the input's proportions, but {}", ListOutputs(outputs));
  return *chosen;
}

}  // namespace edgeinfer
