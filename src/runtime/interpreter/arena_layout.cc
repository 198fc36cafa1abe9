#include "runtime/interpreter/arena_layout.h"

#include <algorithm>

#include "base/checked.h"
#include "base/memory.h"
#include "runtime/interpreter/poisoning.h"

namespace edgeinfer {
namespace {

int64_t Padded(int64_t bytes) {
  return CheckedAdd(std::max<int64_t>(bytes, 1), kArenaRedzone + kAlignment - 1) / kAlignment * kAlignment;
}

}  // namespace

int64_t ArenaLayout::Allocate(int64_t bytes) {
  bytes = Padded(bytes);
  if (const auto fit = by_size_.lower_bound({bytes, 0}); fit != by_size_.end()) {
    const auto [size, offset] = *fit;
    RemoveGap(offset, size);
    if (size > bytes) AddGap(offset + bytes, size - bytes);
    return offset;
  }
  int64_t offset = size_;
  if (!gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == size_) {
    offset = gaps_.rbegin()->first;
    RemoveGap(offset, size_ - offset);
  }
  size_ = CheckedAdd(offset, bytes);
  return offset;
}

void ArenaLayout::Free(int64_t offset, int64_t bytes) {
  bytes = Padded(bytes);
  if (const auto after = gaps_.find(offset + bytes); after != gaps_.end()) {
    bytes += after->second;
    RemoveGap(after->first, after->second);
  }
  if (auto before = gaps_.lower_bound(offset); before != gaps_.begin()) {
    const auto [start, size] = *--before;
    if (start + size == offset) {
      RemoveGap(start, size);
      offset = start;
      bytes += size;
    }
  }
  AddGap(offset, bytes);
}

void ArenaLayout::AddGap(int64_t offset, int64_t bytes) {
  gaps_[offset] = bytes;
  by_size_.emplace(bytes, offset);
}

void ArenaLayout::RemoveGap(int64_t offset, int64_t bytes) {
  gaps_.erase(offset);
  by_size_.erase({bytes, offset});
}

}  // namespace edgeinfer
