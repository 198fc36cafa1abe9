#include "generate/interface.h"

#include <algorithm>
#include <string>
#include <string_view>

namespace edgeinfer {
namespace {

std::optional<size_t> FindOutput(const Graph& graph, std::string_view name) {
  const auto found = std::ranges::find(graph.output_infos, name, &ValueInfo::name);
  if (found == graph.output_infos.end()) return std::nullopt;
  return static_cast<size_t>(found - graph.output_infos.begin());
}

// "past_key_values.0.key" goes with "present.0.key", and "past_0" with "present_0".
std::optional<size_t> FindPresent(const Graph& graph, const std::string& past) {
  for (const std::string_view word : {"past_key_values", "past"}) {
    const size_t at = past.find(word);
    if (at == std::string::npos) continue;
    if (const auto output = FindOutput(graph, past.substr(0, at).append("present").append(past, at + word.size())))
      return output;
  }
  return std::nullopt;
}

}  // namespace

std::optional<DecoderInterface> FindDecoderInterface(const Graph& graph) {
  DecoderInterface found;
  std::optional<size_t> tokens;
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    const std::string& name = graph.inputs()[i]->name;
    if (name == "input_ids" || name == "decoder_input_ids") {
      tokens = i;
    } else if (name == "attention_mask" || name == "decoder_attention_mask") {
      found.mask = i;
    } else if (name == "position_ids") {
      found.positions = i;
    } else if (name == "cache_position") {
      found.cache_positions = i;
    } else if (name == "use_cache_branch") {
      found.use_cache = i;
    } else if (name == "num_logits_to_keep" || name == "logits_to_keep") {
      found.scores_kept = i;
    } else if (const std::optional<size_t> present = FindPresent(graph, name)) {
      const bool is_of_encoder = name.find("encoder") != std::string::npos || name.find("cross") != std::string::npos;
      found.caches.push_back({i, *present, is_of_encoder});
    } else {
      found.given_by_caller.push_back(i);
    }
  }
  const std::optional<size_t> scores = FindOutput(graph, "logits");
  if (!tokens || !scores) return std::nullopt;
  found.tokens = *tokens;
  found.scores = *scores;
  return found;
}

}  // namespace edgeinfer
