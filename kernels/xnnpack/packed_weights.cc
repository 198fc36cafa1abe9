#include "kernels/xnnpack/packed_weights.h"

#include <cstdint>
#include <exception>

#include "base/memory.h"

namespace edgeinfer {

PackedWeights::PackedWeights() {
  using Key = xnn_weights_cache_look_up_key;
  provider_.context = this;
  provider_.look_up = [](void* self, const Key* /*key*/) -> size_t {
    return static_cast<PackedWeights*>(self)->packed_ ? 0 : SIZE_MAX;
  };
  provider_.reserve_space = [](void* self, size_t bytes) -> void* {
    try {
      return (static_cast<PackedWeights*>(self)->being_packed_ = AllocateBytes(static_cast<int64_t>(bytes))).get();
    } catch (const std::exception&) {
      return nullptr;  // An exception cannot pass through XNNPACK, which reports the lack of memory itself.
    }
  };
  provider_.look_up_or_insert = [](void* context, const Key* /*key*/, void* /*bytes*/, size_t /*size*/) -> size_t {
    auto& self = *static_cast<PackedWeights*>(context);
    if (!self.packed_) self.packed_ = self.being_packed_;
    self.being_packed_.reset();
    return 0;
  };
  provider_.is_finalized = [](void* /*self*/) { return true; };
  provider_.offset_to_addr = [](void* self, size_t /*offset*/) -> void* {
    return static_cast<PackedWeights*>(self)->packed_.get();
  };
}

PackedWeights::PackedWeights(const PackedWeights& other) : PackedWeights() { packed_ = other.packed_; }

}  // namespace edgeinfer
