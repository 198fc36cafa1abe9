// Applies rules. The driver owns what each rule would forget: fresh types, subgraphs, other readers of a matched
// value, graph outputs, order, and removing what a rewrite leaves unused.
#pragma once

#include <span>
#include <vector>

#include "transforms/pass.h"

namespace edgeinfer {

class Driver {
 public:
  // Takes the rules of `passes`; those with a whole-model function are ignored.
  Driver(PassContext& context, std::span<const Pass* const> passes);

  // One pass over every node in running order. Each is inferred and then offered to the rules, and what a rewrite
  // adds is visited next, so a chain of folds completes in one sweep.
  void Sweep(Graph& graph);

 private:
  struct PassRule {
    std::string_view pass;
    Rule rule;
  };
  struct Applied {
    Node* resume_at;  // Null at the end of the graph.
  };

  void SweepNodes(Graph& graph);
  std::optional<Applied> TryRules(Node& node);
  std::optional<Applied> TryMatch(const PassRule& entry, const Match& match, std::vector<Value*>& replacements);
  void Commit(Node& root, const std::vector<Value*>& replacements);

  PassContext& context_;
  std::vector<PassRule> rules_;
  int64_t rewrites_left_ = 0;
};

// Erases `node`, whose outputs nothing reads, and then whatever only it needed. Returns the bytes that saves.
int64_t EraseWithUnusedInputs(Node& node);

bool HasReaders(const Node& node);

}  // namespace edgeinfer
