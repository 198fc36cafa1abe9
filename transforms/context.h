#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "graph/model.h"

namespace edgeinfer {

// A saved model may use only its own opset and should not grow; a run may use any operator that we have.
// Lowering, which comes after the transformer stage, borrows its driver.
enum class Purpose { kRun, kSave, kLower };

// What each pass did, and why it left alone what it matched in the final graph.
struct TransformReport {
  struct Tally {
    int count = 0;
    std::string first_node;
  };
  struct PassReport {
    Tally applied;
    std::map<std::string, Tally> declined;
  };
  std::map<std::string, PassReport, std::less<>> passes;
};

class PassContext {
 public:
  PassContext(Model& subject, Purpose goal, TransformReport* report = nullptr)
      : model(subject), purpose(goal), report_(report) {}

  // `subject` is a node or a value's name.
  template <typename Subject>
  void NoteApplied(std::string_view pass, const Subject& subject) {
    changed = true;
    if (report_ != nullptr) Count(report_->passes[std::string(pass)].applied, fmt::format("{}", subject));
  }
  void NoteDeclined(std::string_view pass, const Node& node, std::string_view reason);
  void ForgetDeclined();

  Model& model;
  Purpose purpose;
  bool changed = false;
  // How many more bytes the model may gain. What rewrites free is credited.
  int64_t spare_bytes = 0;
  std::optional<int64_t> spare_bytes_per_rewrite;  // Takes its place.

 private:
  static void Count(TransformReport::Tally& tally, std::string subject);

  TransformReport* report_;
};

// Roughly what these take in a file.
int64_t StoredSize(const Node& node);
int64_t StoredSize(const Value& initializer);
int64_t StoredSize(const Graph& graph);

}  // namespace edgeinfer
