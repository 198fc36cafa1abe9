// What a convolution by Winograd's method costs, and how many tiles it should take at a time.
#pragma once

#include "kernels/chains/stages.h"
#include "kernels/platform/cpu.h"

namespace edgeinfer {

class WinogradPlan {
 public:
  static constexpr size_t kMostBlockTiles = 72;

  WinogradPlan(const Tiles& micro, WinogradMethod method, size_t inputs, size_t outputs);

  struct Blocking {
    size_t tiles;  // Of a block: one thread's, or everybody's if the weights are streamed.
    double cost;   // In multiply-adds, with the bytes that miss the cache.
  };
  // For this many tiles in all, and `sharers` threads in one cache.
  Blocking Cheapest(double tiles, size_t sharers) const;

  double WorkPerTile() const;
  // How many input channels' weights are transformed at a time, if they are streamed.
  size_t stream_depth() const { return stream_depth_; }

 private:
  double StoredCost(double tiles, double block, double sharers) const;
  double StreamedCost(double tiles, double block, double sharers) const;

  WinogradMethod method_;
  CacheSize cache_ = NearCache();
  size_t tile_rows_;
  size_t stream_depth_;
  double element_size_;
  double panel_;
  double points_;
  double inputs_;
  double outputs_;
};

}  // namespace edgeinfer
