// Which of a language model's inputs and outputs is which, by the names that exporters give them.
#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace edgeinfer {

// All numbers are positions among the graph's inputs or outputs.
struct DecoderInterface {
  // An output that is an input of the next run.
  struct Cache {
    size_t input;
    size_t output;
    bool is_of_encoder;  // The first run computes it, and it then stays as it is.
  };

  size_t tokens = 0;
  std::optional<size_t> mask;
  std::optional<size_t> positions;
  std::optional<size_t> cache_positions;
  std::optional<size_t> use_cache;      // Chooses the branch of a merged export.
  std::optional<size_t> scores_kept;    // For how many tokens the model is to give scores.
  std::vector<size_t> given_by_caller;  // Such as an encoder's output.
  std::vector<Cache> caches;
  size_t scores = 0;
};

// Nothing if it has no input for tokens, or no output for their scores.
std::optional<DecoderInterface> FindDecoderInterface(const Graph& graph);

}  // namespace edgeinfer
