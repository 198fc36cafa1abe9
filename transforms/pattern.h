// Patterns over the graph, written like algebra: x * Op("HardSigmoid", {x}).As("gate").
#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace edgeinfer {

class Pattern {
 public:
  struct Term;
  explicit Pattern(std::shared_ptr<const Term> term) : term_(std::move(term)) {}
  Pattern(const Pattern& other);
  Pattern& operator=(const Pattern& other);
  ~Pattern();

  // Binds what this matches to `name`. A name that occurs twice must match the same value.
  Pattern As(std::string_view name) const;
  const Term& term() const { return *term_; }

 private:
  std::shared_ptr<const Term> term_;
};

Pattern Any(std::string_view name);
Pattern Constant(std::string_view name);
// A one-element constant that adds no axes by broadcasting.
Pattern Scalar(std::string_view name);
// The same, equal to `value` up to the rounding of float32 literals.
Pattern Scalar(double value);
// The first output of a node whose inputs start with `operands`; those of Add and Mul match in either order.
// `types` is one qualified type, several joined by '|', or "*" for any.
Pattern Op(std::string_view types, const std::vector<Pattern>& operands = {});
Pattern Either(const std::vector<Pattern>& alternatives);

Pattern operator+(const Pattern& a, const Pattern& b);
Pattern operator-(const Pattern& a, const Pattern& b);
Pattern operator*(const Pattern& a, const Pattern& b);
Pattern operator/(const Pattern& a, const Pattern& b);
// a * b * c, however it is bracketed.
Pattern ProductOf(const Pattern& a, const Pattern& b, const Pattern& c);

bool Near(double a, double b);

struct Match {
  std::vector<Node*> nodes;  // The root first. All are in the root's graph.
  std::vector<std::pair<std::string_view, Value*>> bindings;

  Value* Find(std::string_view name) const;
};

// Offers each way in which `pattern` matches at `root` to `accept`, until that returns true.
bool MatchPattern(const Pattern& pattern, Node& root, const std::function<bool(const Match&)>& accept);

}  // namespace edgeinfer
