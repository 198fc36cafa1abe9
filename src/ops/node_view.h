#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/tensor.h"

namespace edgeinfer {

class Graph;
class Node;
class Operator;

// A node as an operator's constructor reads it. It notes which attributes were read: one that was not would
// silently change nothing, so it is an error.
class NodeView {
 public:
  explicit NodeView(const Node& node);

  int64_t opset() const;
  bool has_input(size_t i) const;
  bool has_output(size_t i) const;
  size_t input_count() const;
  size_t output_count() const;
  bool Has(std::string_view name) const;

  // Without a fallback, the attribute is required.
  int64_t Int(std::string_view name, std::optional<int64_t> fallback = std::nullopt);
  float Float(std::string_view name, std::optional<float> fallback = std::nullopt);
  int64_t Positive(std::string_view name, std::optional<int64_t> fallback = std::nullopt);
  bool Flag(std::string_view name, bool fallback = false) { return Int(name, fallback ? 1 : 0) != 0; }
  std::string String(std::string_view name, std::string_view fallback = "");
  std::optional<int64_t> OptionalInt(std::string_view name);
  // An element type; kUndefined if the attribute is absent or 0.
  DType Type(std::string_view name);
  Graph& Body(std::string_view name);

  // Empty, or undefined, when absent.
  std::vector<int64_t> Ints(std::string_view name);
  std::vector<float> Floats(std::string_view name);
  std::vector<std::string> Strings(std::string_view name);
  Tensor TensorValue(std::string_view name);

  // Maps a string attribute to the enumerator at its position in `choices`. The first is the default.
  template <typename Enum>
  Enum Choice(std::string_view name, std::initializer_list<std::string_view> choices) {
    return static_cast<Enum>(ChoiceIndex(name, choices));
  }

  // Parses the attributes not read so far as those of the standard operator that the attribute `name` names.
  std::unique_ptr<Operator> Wrapped(std::string_view name);

  // For attributes that cannot affect a result here.
  void Ignore(std::initializer_list<std::string_view> names);

  void RejectUnreadAttributes() const;

 private:
  template <typename T>
  const T* Find(std::string_view name, const char* kind);
  size_t ChoiceIndex(std::string_view name, std::initializer_list<std::string_view> choices);

  const Node& node_;
  std::vector<bool> read_;
  size_t bodies_read_ = 0;
};

}  // namespace edgeinfer
