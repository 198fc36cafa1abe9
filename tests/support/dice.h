#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

namespace edgeinfer {

// The same draws from the same seed on every compiler, which the standard's distributions do not promise.
class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  int64_t Between(int64_t low, int64_t high) { return low + static_cast<int64_t>(engine_() % (high - low + 1)); }
  bool OneIn(int64_t cases) { return Between(1, cases) == 1; }
  template <typename T>
  T From(std::initializer_list<T> choices) {
    return choices.begin()[Between(0, std::ssize(choices) - 1)];
  }

 private:
  std::mt19937 engine_;
};

}  // namespace edgeinfer
