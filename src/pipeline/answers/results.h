// One inference's outputs, and what they mean.
#pragma once

#include "pipeline/answers/boxes.h"
#include "pipeline/answers/ctc.h"
#include "pipeline/answers/mask.h"
#include "pipeline/answers/ranking.h"
#include "pipeline/inputs/feed.h"

namespace edgeinfer {

struct RunResults {
  // Decodes the outputs, as `recipe` says. It borrows from every argument.
  RunResults(const Session& session, const Inference& inference, std::span<const Tensor* const> tensors,
             const State& state, const Recipe& recipe, const Ranking& ranking);

  int64_t item_count() const { return std::ssize(items); }
  bool is_decoded() const { return !decoding.empty(); }
  std::vector<NamedTensor> OutputsOfItem(size_t item) const;

  const std::vector<Item>& items;
  const Ranking& ranking;
  // In graph order, without a batch's padding. The first list leaves out those that are state.
  std::vector<NamedTensor> outputs;
  std::vector<NamedTensor> outputs_and_state;

  // With --decode, one of these has an entry per item.
  std::vector<std::vector<Box>> boxes;
  std::vector<Reading> texts;
  std::vector<Mask> masks;
  std::string decoding;  // How they were read.

 private:
  void Decode(const Recipe& recipe, std::span<const NamedTensor> padded, int64_t batch_size);
};

}  // namespace edgeinfer
