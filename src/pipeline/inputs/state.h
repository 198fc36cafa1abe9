#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/session.h"

namespace edgeinfer {

// --state: which outputs become inputs of the next inference, and what they start from. The session holds the values.
class State {
 public:
  // Each of `pairs` is OUTPUT=INPUT.
  State(const Session& session, std::span<const std::string> pairs);

  bool empty() const { return links_.empty(); }
  bool IsOutput(size_t output) const;
  // Per input of the model.
  std::vector<bool> FedInputs() const;

  // Has the session carry the state. Until this is called, every inference is a first one.
  void Attach(Session& session) const;

  // A first inference starts from the values in `inputs`, or else from zeros. Later ones leave them to the session.
  void Fill(std::vector<Tensor>& inputs) const;
  // After each inference that succeeded.
  void Keep(std::span<const Tensor* const> results);
  void Restart() { continues_ = false; }

 private:
  const Session& session_;
  std::vector<StateLink> links_;
  bool continues_ = false;
};

}  // namespace edgeinfer
