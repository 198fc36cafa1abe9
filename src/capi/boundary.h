// What crosses the C boundary: exceptions go out as statuses, and the caller's structs come in checked.
#pragma once

#include <cstring>
#include <memory>
#include <type_traits>

#include "base/error.h"
#include "edgeinfer/edgeinfer.h"
#include "transforms/config.h"

namespace edgeinfer::capi {

// An error that has a status of its own.
class StatusError : public Error {
 public:
  StatusError(ei_status status, const std::string& message) : Error(message), status_(status) {}
  ei_status status() const { return status_; }

 private:
  ei_status status_;
};

// For a handler: keeps the message for ei_last_error().
ei_status ReportCurrentException() noexcept;

template <typename Body>
ei_status Guarded(const Body& body) noexcept {
  try {
    body();
    return EI_OK;
  } catch (...) {
    return ReportCurrentException();
  }
}

// Whatever `body` refuses is the caller's fault.
template <typename Body>
decltype(auto) CheckingArguments(const Body& body) {
  try {
    return body();
  } catch (const OutOfMemory&) {
    throw;
  } catch (const Error& error) {
    throw StatusError(EI_INVALID_ARGUMENT, error.what());
  }
}

template <typename... Args>
void RequireArgument(bool condition, fmt::format_string<Args...> format, Args&&... args) {
  if (!condition) throw StatusError(EI_INVALID_ARGUMENT, fmt::vformat(format, fmt::make_format_args(args...)));
}

inline void RequirePointer(const void* pointer, const char* name) {
  RequireArgument(pointer != nullptr, "the argument '{}' is NULL", name);
}

// The caller's memory is passed as void* from here on, and only ever copied: under -fpack-struct it is misaligned,
// which faults on ARMv7.
void RequireStructSize(const void* callers, size_t known_size, const char* type_name);
void RequireKnownFlags(uint32_t flags, uint32_t known, const char* type_name);

// All zero for NULL.
template <typename Struct>
Struct ReadStruct(const void* callers, const char* type_name) {
  static_assert(std::is_trivially_copyable_v<Struct> && offsetof(Struct, struct_size) == 0);
  Struct copy{};
  if (callers == nullptr) return copy;
  RequireStructSize(callers, sizeof copy, type_name);
  std::memcpy(&copy, callers, sizeof copy);
  return copy;
}

void WriteInfo(ei_tensor_info info, void* callers);

TransformConfig ReadConfig(const void* callers);

template <typename Handle>
void HandOver(std::unique_ptr<Handle> handle, void* callers) {
  const void* pointer = handle.release();
  std::memcpy(callers, &pointer, sizeof pointer);
}

}  // namespace edgeinfer::capi
