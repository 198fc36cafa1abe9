// One sweep over a graph:
//   1. Infer the next node's types, and offer it to each rule as the root of that rule's pattern.
//   2. Turn a match down if a value inside it is also read elsewhere. Otherwise the rule declines, or builds nodes.
//   3. Point the root's readers at the new values, and erase what nothing needs any more.
//   4. Go on from the first new node, so that it can be rewritten in turn.
#include "transforms/driver.h"

#include <algorithm>
#include <unordered_set>

#include "graph/walk.h"
#include "ops/inference.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

bool IsReadOutside(const Match& match) {
  const auto inside = [&](const Use& use) {
    return std::find(match.nodes.begin(), match.nodes.end(), use.node) != match.nodes.end();
  };
  for (const Node* node : std::span(match.nodes).subspan(1)) {
    for (const Value* output : node->outputs()) {
      if (output != nullptr && !std::all_of(output->uses().begin(), output->uses().end(), inside)) return true;
    }
  }
  return false;
}

// A node whose inputs cannot fit it is left as it is, for the run to report, if it ever gets there.
bool TryToInfer(Node& node) {
  try {
    InferNode(node);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

bool HasReaders(const Node& node) {
  for (size_t k = 0; k < node.output_count(); ++k) {
    if (node.output(k) != nullptr && !node.output(k)->uses().empty()) return true;
  }
  return false;
}

int64_t EraseWithUnusedInputs(Node& node) {
  int64_t freed = 0;
  std::vector<Node*> doomed = {&node};
  while (!doomed.empty()) {
    Node& next = *doomed.back();
    doomed.pop_back();
    const std::vector<Value*> inputs = Dependencies(next);
    freed += StoredSize(next);
    next.graph().Erase(next);
    std::unordered_set<const void*> seen;
    for (Value* input : inputs) {
      if (!seen.insert(input).second || !input->uses().empty()) continue;
      if (Node* producer = input->producer()) {
        if (!HasReaders(*producer) && seen.insert(producer).second) doomed.push_back(producer);
      } else if (input->constant() != nullptr) {
        freed += StoredSize(*input);
        input->graph().EraseConstant(*input);
      }
    }
  }
  return freed;
}

Driver::Driver(PassContext& context, std::span<const Pass* const> passes) : context_(context) {
  for (const Pass* pass : passes) {
    if (pass->rules == nullptr) continue;
    for (const Rule& rule : pass->rules()) rules_.push_back({pass->name, rule});
  }
}

void Driver::Sweep(Graph& graph) {
  // Far more than real graphs need. Should two rules ever undo each other, the graph stays correct and loading ends.
  constexpr int64_t kRewritesPerNode = 100;
  rewrites_left_ = 0;
  ForEachNode(graph, [&](Node& node) { rewrites_left_ += kRewritesPerNode * (1 + std::ssize(node.inputs())); });
  SweepNodes(graph);
}

void Driver::SweepNodes(Graph& graph) {
  for (Node* node = graph.nodes().empty() ? nullptr : &graph.nodes().front(); node != nullptr;) {
    if (TryToInfer(*node) && HasReaders(*node) && rewrites_left_ > 0) {
      if (const std::optional<Applied> applied = TryRules(*node)) {
        node = applied->resume_at;
        --rewrites_left_;
        continue;
      }
    }
    for (const Subgraph& subgraph : node->subgraphs()) SweepNodes(*subgraph.graph);
    if (!node->subgraphs().empty()) TryToInfer(*node);
    node = node->next();
  }
}

std::optional<Driver::Applied> Driver::TryRules(Node& node) {
  const bool known = FindOperator(node) != nullptr;
  if (!known && context_.model.FindFunction(node) != nullptr) return std::nullopt;
  for (const PassRule& entry : rules_) {
    if (!known && !entry.rule.matches_unknown_operators) continue;
    std::optional<Applied> applied;
    std::vector<Value*> replacements;
    const auto accept = [&](const Match& match) {
      return (applied = TryMatch(entry, match, replacements)).has_value();
    };
    if (!MatchPattern(entry.rule.pattern, node, std::cref(accept))) continue;
    context_.NoteApplied(entry.pass, node);
    // A mark keeps the place of the first new node, which may itself go as unused (in an inlined branch).
    Node& mark = node.graph().AddNode(applied->resume_at);
    Commit(node, replacements);
    applied->resume_at = mark.next();
    mark.graph().Erase(mark);
    return applied;
  }
  return std::nullopt;
}

std::optional<Driver::Applied> Driver::TryMatch(const PassRule& entry, const Match& match,
                                                std::vector<Value*>& replacements) {
  Node& root = *match.nodes[0];
  for (const Node* inner : std::span(match.nodes).subspan(1)) {
    if (!inner->inferred) return std::nullopt;
  }
  Rewrite rewrite(context_, match);
  const bool blocked = !entry.rule.allows_shared_values && IsReadOutside(match);
  Outcome outcome = blocked ? Decline("a value inside the pattern is also read elsewhere, or is an output")
                            : entry.rule.rewrite(rewrite);
  if (outcome.replacements.empty()) {
    EI_ASSERT(rewrite.first_added() == nullptr);
    if (!outcome.refusal.empty()) context_.NoteDeclined(entry.pass, root, outcome.refusal);
    return std::nullopt;
  }
  replacements = std::move(outcome.replacements);
  for (size_t k = 0; k < std::min(replacements.size(), root.output_count()); ++k) {
    if (root.output(k) != nullptr && replacements[k] != nullptr && rewrite.IsNew(*replacements[k]))
      replacements[k]->name = root.output(k)->name;
  }
  return Applied{rewrite.first_added() != nullptr ? rewrite.first_added() : &root};
}

void Driver::Commit(Node& root, const std::vector<Value*>& replacements) {
  for (size_t k = 0; k < std::min(replacements.size(), root.output_count()); ++k) {
    if (root.output(k) != nullptr && replacements[k] != nullptr) root.output(k)->ReplaceUsesWith(*replacements[k]);
  }
  context_.spare_bytes += EraseWithUnusedInputs(root);
}

}  // namespace edgeinfer
