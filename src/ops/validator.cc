#include "ops/validator.h"

#include <map>
#include <set>

#include "base/text.h"
#include "graph/walk.h"
#include "ops/inference.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

class Validator {
 public:
  Validator(const Model& model, Diagnosis& diagnosis) : model_(model), diagnosis_(diagnosis) {}

  void CheckNodes(const Graph& graph, bool in_function) {
    ForEachNode(graph, [&](const Node& node) {
      if (const Function* function = model_.FindFunction(node)) {
        if (checked_.insert(function).second) pending_.push_back(function);
      } else if (node.opset <= 0) {
        Report(node, fmt::format("the model imports no opset for the domain '{}'", node.domain));
      } else if (FindOperator(node) == nullptr || (node.domain == kInternalDomain && imports_internal_domain_ &&
                                                   !diagnosis_.allows_internal_operators)) {
        ++missing_[DescribeMissing(node)];
      } else if (!in_function && &node.graph() != &graph) {
        // Inference reports on the main graph. A function's attributes are known only once it is inlined.
        CheckAttributes(node);
      }
    });
  }

  void CheckCalledFunctions() {
    while (!pending_.empty()) {
      const Function* function = pending_.back();
      pending_.pop_back();
      CheckNodes(*function->body, /*in_function=*/true);
    }
  }

  void CheckInterface() {
    for (const Value* input : model_.graph->inputs()) {
      const ValueInfo& info = *input->declared;
      const Tensor* fallback = input->initializer();
      const DType element = info.dtype == DType::kSequence ? info.item_dtype : info.dtype;
      if (element == DType::kUndefined ? !info.is_tensor : !kAnyType.contains(element)) {
        diagnosis_.unsupported.push_back(fmt::format("input '{}' ({})", info.name, info));
      } else if (info.shape && info.shape->size() > kMaxRank) {
        diagnosis_.problems.push_back(
            fmt::format("input '{}' has rank {}, above the limit of {}", info.name, info.shape->size(), kMaxRank));
      } else if (fallback != nullptr && info.dtype != DType::kUndefined && info.dtype != fallback->dtype()) {
        diagnosis_.problems.push_back(
            fmt::format("input '{}' is {}, but its initializer is {}", info.name, info, *fallback));
      }
    }
    if (model_.graph->outputs().empty()) diagnosis_.problems.emplace_back("the graph has no outputs");
  }

  void ListMissing() {
    for (const auto& [name, count] : missing_) {
      diagnosis_.unsupported.push_back(fmt::format("{} ({} node{})", name, count, count == 1 ? "" : "s"));
    }
  }

 private:
  void Report(const Node& node, std::string_view what) {
    diagnosis_.problems.push_back(fmt::format("{}: {}", node, what));
  }

  void CheckAttributes(const Node& node) {
    try {
      ParseOperator(node);
    } catch (const Error& error) {
      Report(node, error.what());
    }
  }

  static std::string DescribeMissing(const Node& node) {
    std::string type = QualifiedType(node);
    if (node.domain.empty() && node.opset > kNewestOpset) {
      return fmt::format("opset {}, where the newest supported is {}", node.opset, kNewestOpset);
    }
    if (const auto* form = std::get_if<std::string>(node.FindAttribute(kRefusedForm)))
      return fmt::format("{} in this form: {}", type, *form);
    const OpSpec* later = FindOperator(type);
    if (later == nullptr || node.opset >= later->since) return type;
    return fmt::format("{} in opset {}, which is supported from opset {}", type, node.opset, later->since);
  }

  const Model& model_;
  Diagnosis& diagnosis_;
  // A file must, to use it. The nodes that we add ourselves do without.
  bool imports_internal_domain_ = model_.opsets.contains(std::string(kInternalDomain));
  std::map<std::string, int> missing_;
  std::set<const Function*> checked_;
  std::vector<const Function*> pending_;
};

}  // namespace

void Diagnosis::RequireValid() const {
  constexpr size_t kShown = 5;
  if (problems.empty()) return;
  if (problems.size() == 1) Fail("{}", problems[0]);
  Fail("{} problems{}:\n  {}", problems.size(), problems.size() > kShown ? " ('edgeinfer check' lists them all)" : "",
       Join(std::span(problems).first(std::min(problems.size(), kShown)), "\n  "));
}

void Diagnosis::RequireRunnable() const {
  RequireValid();
  Require(unsupported.empty(),
          "it needs what edgeinfer does not support: {}. Export it without these; docs/operators.md lists what runs",
          Join(unsupported, ", "));
}

void Validate(Model& model, Diagnosis& diagnosis) {
  Validator validator(model, diagnosis);
  validator.CheckInterface();
  validator.CheckNodes(*model.graph, /*in_function=*/false);
  validator.CheckCalledFunctions();
  validator.ListMissing();
  SeedInputTypes(*model.graph);
  InferGraph(*model.graph, &diagnosis.problems);
}

}  // namespace edgeinfer
