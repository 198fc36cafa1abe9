#include "capi/boundary.h"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "base/memory.h"
#include "base/stream_stopped.h"
#include "base/text.h"
#include "base/usage_error.h"
#include "optimize/optimization.h"
#include "runtime/cancellation.h"

namespace edgeinfer::capi {
namespace {

constexpr const char* kNoMemory = "out of memory";

thread_local const char* last_error = "";

// Has `text` freed when this thread ends, or on the next call. A thread_local string would do the same, but glibc
// aborts the process if it lacks the memory to register its destructor.
bool KeepForThisThread(char* text) {
  static pthread_key_t key;
  static const bool has_key = pthread_key_create(&key, std::free) == 0;
  void* previous = has_key ? pthread_getspecific(key) : nullptr;
  const bool kept = has_key && pthread_setspecific(key, text) == 0;
  std::free(kept ? previous : text);
  return kept;
}

ei_status Report(ei_status status, const char* message) noexcept {
  try {
    char* text = strdup(Printable(message).c_str());
    last_error = text != nullptr && KeepForThisThread(text) ? text : kNoMemory;
  } catch (const std::exception&) {
    last_error = kNoMemory;
  }
  return status;
}

uint32_t StructSize(const void* callers) {
  uint32_t size = 0;
  std::memcpy(&size, callers, sizeof size);
  return size;
}

}  // namespace

ei_status ReportCurrentException() noexcept {
  try {
    throw;
  } catch (const StatusError& error) {
    return Report(error.status(), error.what());
  } catch (const OutOfMemory& error) {
    return Report(EI_OUT_OF_MEMORY, error.what());
  } catch (const Interrupted& error) {
    return Report(error.timed_out() ? EI_TIMED_OUT : EI_CANCELLED, error.what());
  } catch (const UsageError& error) {
    return Report(EI_INVALID_ARGUMENT, error.what());
  } catch (const StreamStopped&) {
    return Report(EI_CANCELLED, "the wait for input was cancelled");
  } catch (const Mismatch& error) {
    return Report(EI_MISMATCH, error.what());
  } catch (const Unverifiable& error) {
    return Report(EI_UNVERIFIABLE, error.what());
  } catch (const std::runtime_error& error) {  // Ours, and those of the file system.
    return Report(EI_FAILED, error.what());
  } catch (const std::bad_alloc&) {
    return Report(EI_OUT_OF_MEMORY, kNoMemory);
  } catch (const std::exception& error) {
    return Report(EI_INTERNAL_ERROR, error.what());
  } catch (...) {
    return Report(EI_INTERNAL_ERROR, "an unknown exception was thrown; a poll function must not throw");
  }
}

// A struct that grows must go on accepting its earlier sizes.
void RequireStructSize(const void* callers, size_t known_size, const char* type_name) {
  const uint32_t size = StructSize(callers);
  RequireArgument(size == known_size,
                  "{}: struct_size {} is not one that this library knows ({}); set it to the struct's size, and build "
                  "against this library's header",
                  type_name, size, known_size);
}

void RequireKnownFlags(uint32_t flags, uint32_t known, const char* type_name) {
  RequireArgument((flags & ~known) == 0, "{}: flags {:#x} has bits that this library does not know", type_name, flags);
}

void WriteInfo(ei_tensor_info info, void* callers) {
  RequirePointer(callers, "info");
  RequireStructSize(callers, sizeof info, "ei_tensor_info");
  info.struct_size = sizeof info;
  std::memcpy(callers, &info, sizeof info);
}

TransformConfig ReadConfig(const void* callers) {
  if (callers == nullptr) return {};
  const size_t size = std::clamp<size_t>(StructSize(callers), sizeof(uint32_t), sizeof(ei_transform_config));
  return CheckingArguments([&] { return TransformConfig(ByteSpan(static_cast<const std::byte*>(callers), size)); });
}

}  // namespace edgeinfer::capi

using namespace edgeinfer;
using namespace edgeinfer::capi;

const char* ei_last_error() { return last_error; }

const char* ei_version() { return EDGEINFER_VERSION; }

ei_status ei_limit_memory(int64_t bytes) {
  return Guarded([&] { CheckingArguments([&] { LimitMemory(bytes); }); });
}
