#pragma once

#include <xnnpack.h>

#include <memory>

#include "base/tensor.h"

namespace edgeinfer {

// An XNNPACK weights cache for one operator. The first operator packs into it. One that is then created with a copy
// gets those same bytes, whatever weights it is given; convolutions and dense layers do not even read theirs.
class PackedWeights {
 public:
  PackedWeights();
  PackedWeights(const PackedWeights& other);
  PackedWeights& operator=(const PackedWeights&) = delete;

  xnn_weights_cache_t cache() { return &provider_; }

 private:
  xnn_weights_cache_provider provider_{};
  std::shared_ptr<std::byte> packed_;
  std::shared_ptr<std::byte> being_packed_;
};

// What a clone needs of a ConvLayer or DenseLayer: all but the elements of the weights and the bias.
template <typename Layer>
Layer WithoutWeights(Layer layer) {
  layer.weights.set_memory(nullptr);
  layer.bias = {};
  return layer;
}

}  // namespace edgeinfer
