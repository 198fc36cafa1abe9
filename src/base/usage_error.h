#pragma once

#include <stdexcept>

namespace edgeinfer {

// A flag is missing, or does not apply. It is no Error, so that it ends a series of files instead of failing each.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace edgeinfer
