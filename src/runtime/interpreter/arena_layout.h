#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>

namespace edgeinfer {

// Places tensors in one arena by replaying a run's allocations: each takes the smallest gap that fits, or extends
// the arena. Every call takes logarithmic time.
class ArenaLayout {
 public:
  // Returns an aligned offset.
  int64_t Allocate(int64_t bytes);
  void Free(int64_t offset, int64_t bytes);
  int64_t size() const { return size_; }

 private:
  void AddGap(int64_t offset, int64_t bytes);
  void RemoveGap(int64_t offset, int64_t bytes);

  std::map<int64_t, int64_t> gaps_;                // Offset to size.
  std::set<std::pair<int64_t, int64_t>> by_size_;  // Size and offset.
  int64_t size_ = 0;
};

}  // namespace edgeinfer
