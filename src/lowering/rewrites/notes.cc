#include "lowering/rewrites/notes.h"

namespace edgeinfer {
namespace {

constexpr std::string_view kNotes = "__notes";  // An attribute, which operators ignore by its name.

}  // namespace

Outcome DeclineWithNote(Node& node, std::string_view path, std::string_view reason) {
  std::string notes = NotesOf(node);
  AppendReason(notes, path, reason);
  node.SetAttribute(kNotes, std::move(notes));
  return Decline(reason);
}

std::string NotesOf(const Node& node) {
  const std::string* notes = std::get_if<std::string>(node.FindAttribute(kNotes));
  return notes != nullptr ? *notes : "";
}

void AppendReason(std::string& reasons, std::string_view path, std::string_view reason) {
  if (reasons.find(reason) != std::string::npos) return;
  reasons.append(reasons.empty() ? "" : "; ").append(path).append(path.empty() ? "" : ": ").append(reason);
}

}  // namespace edgeinfer
