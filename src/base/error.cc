#include "base/error.h"

#include <new>

namespace edgeinfer {

void ThrowError(fmt::string_view format, fmt::format_args args) { throw Error(fmt::vformat(format, args)); }

void RethrowInContext(fmt::format_args where) {
  const auto placed = [&](const char* what) { return fmt::vformat("{}: ", where) + what; };
  constexpr const char* kRefused = "out of memory; close other programs, or use a smaller model or input";
  try {
    throw;
  } catch (const OutOfMemory& error) {
    throw OutOfMemory(placed(error.what()));
  } catch (const Error& error) {
    throw Error(placed(error.what()));
  } catch (const std::bad_alloc&) {
    throw OutOfMemory(placed(kRefused));
  } catch (const std::length_error&) {  // A container was asked for more than the address space.
    throw OutOfMemory(placed(kRefused));
  }
}

void AssertionFailed(const char* condition, const char* file, int line) {
  throw std::logic_error(fmt::format("internal error at {}:{}: {} is false; please report it", file, line, condition));
}

}  // namespace edgeinfer
