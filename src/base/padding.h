#pragma once

#include <algorithm>
#include <cstdint>

namespace edgeinfer {

enum class PadMode { kConstant, kReflect, kEdge, kWrap };

// One axis of a padded tensor. A negative pad crops, and does so before any padding is added.
struct PadAxis {
  int64_t size = 1;
  int64_t before = 0;
  int64_t after = 0;

  int64_t padded() const { return size + before + after; }
  int64_t first_kept() const { return std::max<int64_t>(0, -before); }
  int64_t kept() const { return size - first_kept() - std::max<int64_t>(0, -after); }

  // The input position that output `position` shows, or -1 for the constant.
  int64_t InputPosition(int64_t position, PadMode mode) const {
    const int64_t length = kept();
    int64_t i = position - std::max<int64_t>(0, before);
    if (i < 0 || i >= length) {
      if (mode == PadMode::kConstant) return -1;
      const int64_t period = mode == PadMode::kReflect ? std::max<int64_t>(1, 2 * length - 2) : length;
      i = mode == PadMode::kEdge ? std::clamp<int64_t>(i, 0, length - 1) : (i % period + period) % period;
      if (i >= length) i = period - i;
    }
    return i + first_kept();
  }
};

}  // namespace edgeinfer
