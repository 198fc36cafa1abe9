#pragma once

#include <string>
#include <vector>

#include "graph/model.h"

namespace edgeinfer {

// An attribute that says why a node of an operator that we know could not be written in operators that we run.
inline constexpr std::string_view kRefusedForm = "__refused";

struct Diagnosis {
  // Why the model is broken.
  std::vector<std::string> problems;
  // What it needs that this build lacks: "FrobnicateV2 (3 nodes)". Such a model can still be optimized and saved.
  std::vector<std::string> unsupported;
  // For a graph that we have built ourselves. Those operators trust their inputs, so a file must not reach them.
  bool allows_internal_operators = false;

  void RequireValid() const;
  void RequireRunnable() const;
};

// Checks opsets, every node's arity and attributes, and types and shapes as far as they can be inferred. Adds what
// it finds to `diagnosis`, and leaves the graph's types inferred.
void Validate(Model& model, Diagnosis& diagnosis);

}  // namespace edgeinfer
