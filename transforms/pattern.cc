// A pattern is a tree of terms. It is matched from its root node back towards the inputs; where there is a choice
// (an alternative, or the operand order of Add and Mul), each is tried until the driver accepts a whole match.
#include "transforms/pattern.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace edgeinfer {

struct Pattern::Term {
  enum Kind { kAny, kConstant, kScalar, kOp, kEither };

  Kind kind;
  std::string_view name;
  std::vector<std::string_view> types;
  std::vector<Pattern> parts;
  std::optional<double> number;
};

namespace {

using Term = Pattern::Term;

Pattern Make(Term term) { return Pattern(std::make_shared<const Term>(std::move(term))); }

bool HasType(const Term& term, const Node& node) {
  return std::any_of(term.types.begin(), term.types.end(), [&](std::string_view type) {
    if (type == "*") return true;
    return node.domain.empty() ? type == node.op_type : type.ends_with(node.op_type) && type == QualifiedType(node);
  });
}

bool IsHarmlessScalar(const Value& value, const Node& reader) {
  const Tensor* tensor = value.constant();
  if (tensor == nullptr || tensor->count() != 1 || !kNumbers.contains(tensor->dtype())) return false;
  return tensor->rank() == 0 || std::any_of(reader.inputs().begin(), reader.inputs().end(), [&](const Value* other) {
           return other != nullptr && other != &value && other->type.rank() >= tensor->rank();
         });
}

// Depth-first search with backtracking. The goals still open form a list on the call stack.
class Matcher {
 public:
  struct Goal {
    const Term* term;
    Value* value;
    const Node* reader;
    const Goal* next;
  };

  Matcher(const Graph& graph, const std::function<bool(const Match&)>& accept) : graph_(graph), accept_(accept) {}

  bool Solve(const Goal* goal) {
    if (goal == nullptr) return accept_(match_);
    if (goal->value == nullptr) return false;
    const std::string_view name = goal->term->name;
    if (name.empty()) return SolveUnnamed(*goal);
    if (const Value* bound = match_.Find(name)) return bound == goal->value && Solve(goal->next);
    match_.bindings.emplace_back(name, goal->value);
    const bool solved = SolveUnnamed(*goal);
    match_.bindings.pop_back();
    return solved;
  }

 private:
  bool SolveUnnamed(const Goal& goal) {
    const Term& term = *goal.term;
    const Value& value = *goal.value;
    switch (term.kind) {
      case Term::kAny:
        return Solve(goal.next);
      case Term::kConstant:
        return value.constant() != nullptr && Solve(goal.next);
      case Term::kScalar:
        return IsHarmlessScalar(value, *goal.reader) &&
               (!term.number || Near(value.constant()->Real(0), *term.number)) && Solve(goal.next);
      case Term::kOp:
        return SolveNode(goal);
      case Term::kEither:
        break;
    }
    return std::any_of(term.parts.begin(), term.parts.end(), [&](const Pattern& alternative) {
      const Goal option{&alternative.term(), goal.value, goal.reader, goal.next};
      return Solve(&option);
    });
  }

  bool SolveNode(const Goal& goal) {
    const Term& term = *goal.term;
    Node* node = goal.value->producer();
    if (node == nullptr || &node->graph() != &graph_ || !HasType(term, *node)) return false;
    const bool is_root = match_.nodes.empty();
    if (!is_root && node->output() != goal.value) return false;
    // Opset 6 broadcast by an attribute, which no pattern expects.
    if (node->opset < 7 && !term.parts.empty() && node->FindAttribute("broadcast") != nullptr) return false;
    match_.nodes.push_back(node);
    const bool commutes = term.parts.size() == 2 && (node->Is("Add") || node->Is("Mul"));
    const bool solved =
        SolveOperands(goal, *node, 0, false, goal.next) || (commutes && SolveOperands(goal, *node, 0, true, goal.next));
    match_.nodes.pop_back();
    return solved;
  }

  bool SolveOperands(const Goal& goal, const Node& node, size_t linked, bool swapped, const Goal* rest) {
    const std::vector<Pattern>& parts = goal.term->parts;
    if (linked == parts.size()) return Solve(rest);
    const size_t i = parts.size() - 1 - linked;
    const Goal operand{&parts[i].term(), node.input(swapped ? 1 - i : i), &node, rest};
    return SolveOperands(goal, node, linked + 1, swapped, &operand);
  }

  const Graph& graph_;
  const std::function<bool(const Match&)>& accept_;
  Match match_;
};

}  // namespace

// Out of line, because every rule copies patterns, and inline copies would bloat them all.
Pattern::Pattern(const Pattern& other) = default;
Pattern& Pattern::operator=(const Pattern& other) = default;
Pattern::~Pattern() = default;

Pattern Pattern::As(std::string_view name) const {
  Term term = *term_;
  term.name = name;
  return Make(std::move(term));
}

Pattern Any(std::string_view name) { return Make({.kind = Term::kAny, .name = name}); }
Pattern Constant(std::string_view name) { return Make({.kind = Term::kConstant, .name = name}); }
Pattern Scalar(std::string_view name) { return Make({.kind = Term::kScalar, .name = name}); }
Pattern Scalar(double value) { return Make({.kind = Term::kScalar, .number = value}); }
Pattern Either(const std::vector<Pattern>& alternatives) {
  return Make({.kind = Term::kEither, .parts = alternatives});
}

Pattern Op(std::string_view types, const std::vector<Pattern>& operands) {
  Term term{.kind = Term::kOp, .parts = operands};
  for (size_t start = 0; start < types.size(); start += term.types.back().size() + 1) {
    term.types.push_back(types.substr(start, types.find('|', start) - start));
  }
  return Make(std::move(term));
}

Pattern operator+(const Pattern& a, const Pattern& b) { return Op("Add", {a, b}); }
Pattern operator-(const Pattern& a, const Pattern& b) { return Op("Sub", {a, b}); }
Pattern operator*(const Pattern& a, const Pattern& b) { return Op("Mul", {a, b}); }
Pattern operator/(const Pattern& a, const Pattern& b) { return Op("Div", {a, b}); }

Pattern ProductOf(const Pattern& a, const Pattern& b, const Pattern& c) {
  return Either({a * b * c, a * c * b, b * c * a});
}

bool Near(double a, double b) {
  constexpr double kSixDigits = 5e-6;
  return std::abs(a - b) <= kSixDigits * std::abs(b);
}

Value* Match::Find(std::string_view name) const {
  for (const auto& [bound, value] : bindings) {
    if (bound == name) return value;
  }
  return nullptr;
}

bool MatchPattern(const Pattern& pattern, Node& root, const std::function<bool(const Match&)>& accept) {
  if (pattern.term().kind == Term::kOp && !HasType(pattern.term(), root)) return false;
  Value* output = nullptr;
  for (size_t k = 0; k < root.output_count() && output == nullptr; ++k) output = root.output(k);
  const Matcher::Goal goal{&pattern.term(), output, &root, nullptr};
  return Matcher(root.graph(), accept).Solve(&goal);
}

}  // namespace edgeinfer
