#include "base/string_pool.h"

#include <deque>
#include <mutex>
#include <string>
#include <unordered_map>

#include "base/memory.h"

namespace edgeinfer {
namespace {

constexpr int64_t kBytesPerEntry = 80;

struct Pool {
  std::mutex mutex;
  std::deque<std::string> strings = {""};
  std::unordered_map<std::string_view, uint32_t> handles = {{"", 0}};
};

Pool& ThePool() {
  static Pool pool;
  return pool;
}

}  // namespace

uint32_t InternString(std::string_view text) {
  Pool& pool = ThePool();
  const std::lock_guard lock(pool.mutex);
  if (const auto found = pool.handles.find(text); found != pool.handles.end()) return found->second;
  ClaimMemory(std::ssize(text) + kBytesPerEntry);
  const auto handle = static_cast<uint32_t>(pool.strings.size());
  pool.handles.emplace(pool.strings.emplace_back(text), handle);
  return handle;
}

std::string_view InternedString(uint32_t handle) {
  Pool& pool = ThePool();
  const std::lock_guard lock(pool.mutex);
  return pool.strings.at(handle);
}

}  // namespace edgeinfer
