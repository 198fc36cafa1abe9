#include "base/string_pool.h"

#include <mutex>
#include <string>
#include <unordered_map>

#include "base/error.h"
#include "base/memory.h"

namespace edgeinfer {
namespace {

constexpr int64_t kBytesPerEntry = 128;  // For its nodes in the two maps.

// Its methods need the mutex.
class StringPool {
 public:
  struct Entry {
    std::string text;
    size_t holds = 0;
  };

  Entry& At(uint32_t handle) {
    const auto found = entries_.find(handle);
    EI_ASSERT(found != entries_.end());
    return found->second;
  }

  uint32_t FindOrAdd(std::string_view text) {
    if (const auto found = handles_.find(text); found != handles_.end()) return found->second;
    // Handles are not soon used again, so one that has outlived its string is caught, and never names another.
    while (++newest_ == 0 || entries_.contains(newest_)) {
    }
    ClaimMemory(std::ssize(text) + kBytesPerEntry);
    try {
      handles_.emplace(entries_.emplace(newest_, Entry{std::string(text)}).first->second.text, newest_);
    } catch (const std::bad_alloc&) {
      entries_.erase(newest_);
      ReturnMemory(std::ssize(text) + kBytesPerEntry);
      throw;
    }
    return newest_;
  }

  void Hold(uint32_t handle) {
    if (handle != 0) ++At(handle).holds;
  }

  void Release(std::span<const uint32_t> handles) noexcept {
    for (const uint32_t handle : handles) {
      const auto found = entries_.find(handle);
      if (found == entries_.end() || --found->second.holds > 0) continue;
      ReturnMemory(std::ssize(found->second.text) + kBytesPerEntry);
      handles_.erase(found->second.text);
      entries_.erase(found);
    }
  }

  std::mutex mutex;

 private:
  std::unordered_map<uint32_t, Entry> entries_;
  std::unordered_map<std::string_view, uint32_t> handles_;
  uint32_t newest_ = 0;
};

// Never destroyed, because a program may free its sessions from a destructor that runs at exit.
StringPool& ThePool() {
  static auto* const pool = new StringPool;
  return *pool;
}

}  // namespace

StringHolder::~StringHolder() {
  if (handles_.empty()) return;
  const std::lock_guard lock(ThePool().mutex);
  ThePool().Release(handles_);
}

uint32_t StringHolder::Intern(std::string_view text) {
  if (text.empty()) return 0;
  const std::lock_guard lock(ThePool().mutex);
  uint32_t& handle = handles_.emplace_back(0);
  handle = ThePool().FindOrAdd(text);
  ThePool().Hold(handle);
  return handle;
}

void StringHolder::Add(uint32_t handle) {
  const std::lock_guard lock(ThePool().mutex);
  handles_.push_back(handle);
  ThePool().Hold(handle);
}

void StringHolder::HoldOnly(std::span<const uint32_t> handles) {
  std::vector<uint32_t> held(handles.begin(), handles.end());
  const std::lock_guard lock(ThePool().mutex);
  for (const uint32_t handle : held) ThePool().Hold(handle);
  ThePool().Release(handles_);
  handles_ = std::move(held);
}

std::string_view InternedString(uint32_t handle) {
  if (handle == 0) return "";
  const std::lock_guard lock(ThePool().mutex);
  return ThePool().At(handle).text;
}

}  // namespace edgeinfer
