// Each cost follows the loops of winograd.cc. Data misses if what passes through the cache between two of its uses
// does not fit.
#include "kernels/gemm/winograd_plan.h"

#include <cmath>

namespace edgeinfer {
namespace {

constexpr size_t kStreamedPanelBytes = 2048;
constexpr size_t kLeastStreamDepth = 32;
// All in multiply-adds. Starting and storing the sums of a product costs as much as three more inputs.
constexpr double kSumOverhead = 3;
constexpr double kWorkPerRereadWeight = 1;
constexpr double kWorkPerPhase = 100'000;
// Caches that are not shared have a larger one behind them, from which a second reading comes.
constexpr double kWorkPerByteFromOuterCache = 1.5;

struct TransformWork {
  double input;    // Per tile and channel,
  double output;   // likewise,
  double weights;  // and per pair of channels.
};
TransformWork TransformWorkOf(size_t side) {
  return side == 4 ? TransformWork{320, 240, 135} : TransformWork{90, 80, 80};
}

double WorkPerRepeatedMiss(const CacheSize& cache) {
  return cache.shared ? kWorkPerMissedByte : kWorkPerByteFromOuterCache;
}

}  // namespace

WinogradPlan::WinogradPlan(const Tiles& micro, WinogradMethod method, size_t inputs, size_t outputs)
    : method_(method),
      tile_rows_(micro.rows),
      stream_depth_(CeilDiv(inputs, CeilDiv(inputs, std::max(kStreamedPanelBytes / (micro.panel * micro.element_size),
                                                             kLeastStreamDepth)))),
      element_size_(static_cast<double>(micro.element_size)),
      panel_(static_cast<double>(std::min(micro.panel, RoundUp(outputs, micro.lanes)))),
      points_(static_cast<double>((method.side + 2) * (method.side + 2))),
      inputs_(static_cast<double>(inputs)),
      outputs_(static_cast<double>(outputs)) {
  stream_depth_ = RoundUp<size_t>(stream_depth_, 4);
}

double WinogradPlan::WorkPerTile() const {
  const TransformWork transform = TransformWorkOf(method_.side);
  const double passes = method_.streams_weights ? std::ceil(inputs_ / static_cast<double>(stream_depth_)) : 1;
  return points_ * (inputs_ + passes * kSumOverhead) * outputs_ + transform.input * inputs_ +
         transform.output * outputs_;
}

double WinogradPlan::StoredCost(double tiles, double block, double sharers) const {
  const double point_bytes = points_ * element_size_;
  const double weights = point_bytes * inputs_ * outputs_;
  const double scratch = sharers * block * point_bytes * (inputs_ + panel_);
  const double pixels =
      sharers * block * static_cast<double>(method_.side * method_.side) * element_size_ * (inputs_ + outputs_);
  const double transformed = tiles * point_bytes * inputs_;
  const double rounds = std::ceil(tiles / block / sharers);
  const double missed = cache_.MissRate(weights + scratch + pixels) * ((rounds - 1) * weights + transformed) +
                        cache_.MissRate(scratch + weights * panel_ / outputs_) * transformed * outputs_ / panel_;
  return std::ceil(tiles / block) * points_ * inputs_ * outputs_ * kWorkPerRereadWeight + kWorkPerMissedByte * weights +
         WorkPerRepeatedMiss(cache_) * missed;
}

double WinogradPlan::StreamedCost(double tiles, double block, double sharers) const {
  const double point_bytes = points_ * element_size_;
  const auto depth = static_cast<double>(stream_depth_);
  const double weights = 9 * element_size_ * inputs_ * outputs_;
  const double transformed = block * point_bytes * inputs_;
  const double own = sharers * panel_ * point_bytes * (block + depth / 2);
  const double pixels = block * static_cast<double>(method_.side * method_.side) * element_size_ * (inputs_ + outputs_);
  const double blocks = std::ceil(tiles / block);
  const double rounds = std::ceil(outputs_ / panel_ / sharers);
  const double per_round = transformed + weights / rounds;
  const double missed =
      cache_.MissRate(own + transformed + weights + pixels) * ((blocks - 1) * weights + blocks * transformed) +
      cache_.MissRate(own + per_round) * blocks * rounds * transformed +
      cache_.MissRate(own + per_round * depth / inputs_) * blocks * rounds * own * inputs_ / depth;
  const double transforms = blocks * inputs_ * outputs_ * TransformWorkOf(method_.side).weights;
  // Threads take whole panels, so some may idle in the last round.
  const double idle = rounds * panel_ * sharers / outputs_ - 1;
  return transforms + idle * (transforms + tiles * WorkPerTile()) +
         (sharers > 1 ? 2 * blocks * sharers * kWorkPerPhase : 0) + kWorkPerMissedByte * weights +
         WorkPerRepeatedMiss(cache_) * missed;
}

WinogradPlan::Blocking WinogradPlan::Cheapest(double tiles, size_t sharers) const {
  const auto threads = static_cast<double>(sharers);
  const double own_tiles = std::max(method_.streams_weights ? tiles : std::ceil(tiles / threads), 1.0);
  Blocking best = {tile_rows_, HUGE_VAL};
  for (size_t most = tile_rows_; most <= kMostBlockTiles; most += most < 6 * tile_rows_ ? tile_rows_ : 2 * tile_rows_) {
    const double block = std::ceil(own_tiles / std::ceil(own_tiles / static_cast<double>(most)));
    const double cost =
        method_.streams_weights ? StreamedCost(tiles, block, threads) : StoredCost(tiles, block, threads);
    if (cost < best.cost) best = {most, cost};
    if (block == own_tiles) break;
  }
  best.cost += tiles * WorkPerTile();
  return best;
}

}  // namespace edgeinfer
