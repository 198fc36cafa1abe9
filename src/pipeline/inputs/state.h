#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/session.h"

namespace edgeinfer {

// --state: outputs that become inputs of the next inference.
class State {
 public:
  // Each of `pairs` is OUTPUT=INPUT.
  State(const Session& session, std::span<const std::string> pairs);

  bool empty() const { return links_.empty(); }
  bool IsOutput(size_t output) const;
  // Per input of the model.
  std::vector<bool> FedInputs() const;

  // Where `inputs` has a starting value, that stands until there is state. Otherwise it starts from zeros.
  void Fill(std::vector<Tensor>& inputs) const;
  void Keep(std::span<const Tensor* const> results);
  void Restart();

 private:
  struct Link {
    size_t output;
    size_t input;
    Tensor value;
  };

  const Session& session_;
  std::vector<Link> links_;
};

}  // namespace edgeinfer
