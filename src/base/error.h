#pragma once

#include <fmt/core.h>

#include <concepts>
#include <stdexcept>
#include <string>

namespace edgeinfer {

// A bad model, input or file. The message says where, what, and what to do next.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The memory limit, or the system, refused an allocation. The same call may succeed with smaller inputs.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

[[noreturn]] void ThrowError(fmt::string_view format, fmt::format_args args);

template <typename... Args>
[[noreturn]] void Fail(fmt::format_string<Args...> format, Args&&... args) {
  ThrowError(format, fmt::make_format_args(args...));
}

template <typename... Args>
void Require(bool condition, fmt::format_string<Args...> format, Args&&... args) {
  if (!condition) [[unlikely]] {
    ThrowError(format, fmt::make_format_args(args...));
  }
}

// For InContext's handler.
[[noreturn]] void RethrowInContext(fmt::format_args where);

// Runs `body`; an Error from it gains the prefix that `where()` returns, and so does a failed allocation, which
// becomes OutOfMemory. Other exceptions pass unchanged.
template <typename Where, typename Body>
decltype(auto) InContext(const Where& where, const Body& body) {
  try {
    return body();
  } catch (const std::exception&) {
    const auto& place = where();
    RethrowInContext(fmt::make_format_args(place));
  }
}

[[noreturn]] void AssertionFailed(const char* condition, const char* file, int line);

}  // namespace edgeinfer

// For our own bugs, never for bad input. Stays on in release builds, and throws std::logic_error.
#define EI_ASSERT(condition) ((condition) ? void() : ::edgeinfer::AssertionFailed(#condition, __FILE__, __LINE__))

// Any of our types that has a ToString() can be a format argument.
template <typename T>
requires requires(const T& value) {
  { ToString(value) } -> std::same_as<std::string>;
}
struct fmt::formatter<T> {
  constexpr auto parse(format_parse_context& context) { return context.begin(); }
  auto format(const T& value, format_context& context) const {
    return fmt::format_to(context.out(), "{}", ToString(value));
  }
};
