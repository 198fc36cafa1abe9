#include "base/error.h"

namespace edgeinfer {

void ThrowError(fmt::string_view format, fmt::format_args args) { throw Error(fmt::vformat(format, args)); }

void AssertionFailed(const char* condition, const char* file, int line) {
  throw std::logic_error(fmt::format("internal error at {}:{}: {} is false; please report it", file, line, condition));
}

}  // namespace edgeinfer
