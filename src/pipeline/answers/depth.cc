#include "pipeline/answers/depth.h"

#include <algorithm>
#include <cmath>

#include "pipeline/answers/planes.h"

namespace edgeinfer {

DepthMap DecodeDepth(std::span<const NamedTensor> outputs, const std::optional<Placement>& placement) {
  const Planes planes = ChoosePlanes(outputs, placement);
  const auto& [name, tensor] = *planes.output;
  Require(planes.channels == 1, "a depth map has one channel, but output '{}' ({}) has {}", name, tensor,
          planes.channels);
  const Placement where = placement.value_or(Placement::Identity({planes.width, planes.height}));
  DepthMap map{tensor.ConvertedTo(DType::kFloat32).Reshaped({planes.height, planes.width}),
               where.covered,
               NAN,
               NAN,
               NAN,
               NAN,
               {NAN, NAN},
               {NAN, NAN},
               fmt::format("{}x{} in '{}'", planes.width, planes.height, name)};
  const Point middle{(where.seen.left + where.seen.right) / 2, (where.seen.top + where.seen.bottom) / 2};
  double nearest_to_middle = HUGE_VAL;
  std::vector<float> seen;
  planes.ForEachSeen(placement, [&](int64_t pixel, Point at) {
    const float value = map.values.data<float>()[pixel];
    if (!std::isfinite(value)) return;
    seen.push_back(value);
    if (!(value >= map.least)) std::tie(map.least, map.least_at) = std::pair(value, at);
    if (!(value <= map.most)) std::tie(map.most, map.most_at) = std::pair(value, at);
    if (const double distance = std::abs(at.x - middle.x) + std::abs(at.y - middle.y); distance <= nearest_to_middle)
      std::tie(nearest_to_middle, map.centre) = std::pair(distance, value);
  });
  if (seen.empty()) return map;
  const auto median = seen.begin() + std::ssize(seen) / 2;
  std::nth_element(seen.begin(), median, seen.end());
  map.median = *median;
  return map;
}

}  // namespace edgeinfer
