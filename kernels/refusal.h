// How fast kernels say why they decline. `edgeinfer inspect --kernels` shows the reasons.
#pragma once

#include <concepts>
#include <optional>
#include <string_view>
#include <utility>

namespace edgeinfer {

struct Refusal {
  std::string_view reason;  // A literal that speaks of the node: "its weights are computed".
};

inline constexpr Refusal kEmptyWeights = {"its weights are empty"};
inline constexpr Refusal kEmptyInput = {"its input is empty"};
inline constexpr Refusal kTooManyElements = {"it has more elements than 32 bits can count"};
inline constexpr Refusal kNoLoopForType = {"there is no loop for its element type"};

// Like std::optional, with the reason for an absent value.
template <typename T>
class OrRefusal {
 public:
  // NOLINTBEGIN(google-explicit-constructor,bugprone-forwarding-reference-overload): either is returned as it is.
  template <std::convertible_to<T> Value = T>
  OrRefusal(Value&& value) : value_(std::forward<Value>(value)) {}
  OrRefusal(Refusal refusal) : refusal_(refusal) {}
  // NOLINTEND(google-explicit-constructor,bugprone-forwarding-reference-overload)

  explicit operator bool() const { return value_.has_value(); }
  T& operator*() { return value_.value(); }
  const T& operator*() const { return value_.value(); }
  T* operator->() { return &value_.value(); }
  const T* operator->() const { return &value_.value(); }
  Refusal refusal() const { return refusal_; }

 private:
  std::optional<T> value_;
  Refusal refusal_;
};

}  // namespace edgeinfer
