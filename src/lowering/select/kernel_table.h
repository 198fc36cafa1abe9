// The one table from which every node gets its kernel.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "lowering/fuse/fusion.h"

namespace edgeinfer {

// The operators that a row is for: those of some names, or those that pass a test of their traits.
class OperatorSet {
 public:
  // NOLINTBEGIN(google-explicit-constructor): rows are written as plain lists.
  constexpr OperatorSet(const char* names) : names_(names) {}  // "Conv|ConvTranspose"
  constexpr OperatorSet(bool (*test)(const OpSpec&)) : test_(test) {}
  // NOLINTEND(google-explicit-constructor)

  bool contains(const OpSpec& spec) const;

 private:
  std::string_view names_;
  bool (*test_)(const OpSpec&) = nullptr;
};

// Matches several nodes, from this one on, that one kernel runs.
using FusionMatcher = OrRefusal<Fusion> (*)(Node& first);

// Lets a node be part of a chain. `check` may fill in how the member is connected.
struct StageMatcher {
  FusedNode::Role role;
  std::optional<Refusal> (*check)(FusedNode& member, const Tiles& tiles);
};

// The kernel may refer to `op`, but not to `node`.
using KernelChooser = KernelChoice (*)(const Node& node, const Operator& op);

struct KernelRow {
  std::string_view kernel;
  OperatorSet operators;
  // A plain Refusal marks operators that usually need no kernel, and says why a node of one runs all the same.
  std::variant<FusionMatcher, StageMatcher, KernelChooser, Refusal> use;
};

std::span<const KernelRow> KernelTable();

struct ChosenKernel {
  KernelPtr kernel;      // Null for the reference kernel.
  std::string refusals;  // Of the rows before it, each after its kernel's name. Never empty for the reference kernel.
};

// For a node that is part of no fusion.
ChosenKernel ChooseKernel(Node& node, const Operator& op);

}  // namespace edgeinfer
