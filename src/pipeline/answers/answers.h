// One inference's outputs, and what they mean.
#pragma once

#include "pipeline/answers/batch_split.h"
#include "pipeline/answers/boxes.h"
#include "pipeline/answers/ctc.h"
#include "pipeline/answers/depth.h"
#include "pipeline/answers/mask.h"
#include "pipeline/answers/ranking.h"

namespace edgeinfer {

// Of the first input that has the shape of one, or else 0 by 0.
InputSize SizeOfPictureAmong(std::span<const Tensor> inputs);

// What an inference gave, before it is decoded.
struct RawOutputs {
  // Sequences are flattened.
  RawOutputs(const Session& session, std::span<const Tensor* const> tensors, const State& state);

  // In graph order. The first list leaves out those that are state, unless all are.
  std::vector<NamedTensor> outputs;
  std::vector<NamedTensor> outputs_and_state;
  BatchAxes batch_axes;
};

// The outputs are without a batch's padding. They last until the session runs again.
struct Answers : RawOutputs {
  // Decodes the outputs, as `recipe` says. It borrows `ranking`.
  Answers(RawOutputs raw, const Inference& inference, const Recipe& recipe, const Ranking& ranking);

  int64_t item_count() const { return std::ssize(items); }
  bool is_decoded() const { return !decoding.empty(); }
  std::vector<NamedTensor> OutputsOfItem(size_t item) const;
  // One list per item, best first. Empty if none is asked for, or if this output is not scores.
  std::vector<std::vector<Ranked>> Rank(const NamedTensor& output) const;

  std::vector<Item> items;
  bool restarts;  // A new recording begins with them.
  const Ranking& ranking;
  // A stream's lines leave out the values that a ranking or a depth map sums up.
  bool is_brief = false;

  // With --decode, one of these has an entry per item.
  std::vector<std::vector<Box>> boxes;
  std::vector<Reading> texts;
  std::vector<Mask> masks;
  std::vector<DepthMap> depths;
  BoxParts box_parts;
  std::string decoding;  // How they were read.

 private:
  // An output without a batch axis is passed on whole.
  NamedTensor ItemsOf(const NamedTensor& output, int64_t batch_size, int64_t first, int64_t count) const;
  void Decode(const Recipe& recipe, std::span<const NamedTensor> padded, const Inference& inference);
};

}  // namespace edgeinfer
