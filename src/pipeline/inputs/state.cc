#include "pipeline/inputs/state.h"

#include <algorithm>

#include "base/text.h"
#include "runtime/input_shapes.h"

namespace edgeinfer {
namespace {

template <typename Infos>
std::string ListNames(const Infos& infos) {
  std::vector<std::string> names;
  names.reserve(infos.size());
  for (const ValueInfo& info : infos) names.push_back("'" + info.name + "'");
  return Join(names, ", ");
}

}  // namespace

State::State(const Session& session, std::span<const std::string> pairs) : session_(session) {
  const auto& inputs = session.inputs();
  const auto& outputs = session.outputs();
  for (const std::string& pair : pairs) {
    const size_t before = links_.size();
    for (size_t output = 0; output < outputs.size(); ++output) {
      if (!pair.starts_with(outputs[output].name + "=")) continue;
      for (size_t input = 0; input < inputs.size() && links_.size() == before; ++input) {
        if (pair.substr(outputs[output].name.size() + 1) != inputs[input].name) continue;
        Require(!FedInputs()[input], "--state {}: that input has state already", pair);
        links_.push_back({output, input});
      }
    }
    if (links_.size() == before) {
      Fail("{}: --state {} is not OUTPUT=INPUT; the outputs are {}, and the inputs {}", session.source().name(), pair,
           ListNames(outputs), ListNames(inputs));
    }
  }
}

bool State::IsOutput(size_t output) const {
  return std::any_of(links_.begin(), links_.end(), [&](const StateLink& link) { return link.output == output; });
}

std::vector<bool> State::FedInputs() const {
  std::vector<bool> fed(session_.inputs().size());
  for (const StateLink& link : links_) fed[link.input] = true;
  return fed;
}

void State::Attach(Session& session) const {
  if (!links_.empty() || session.state().size() > 0) session.CarryState(links_);
}

void State::Fill(std::vector<Tensor>& inputs) const {
  for (const StateLink& link : links_) {
    const InputInfo& info = session_.inputs()[link.input];
    if (continues_) inputs[link.input] = {};
    if (continues_ || inputs[link.input].defined()) continue;
    Require(info.shape.has_value(), "state '{}' declares no shape; set it with --input-shape", info.name);
    inputs[link.input] = Tensor::Zeros(TypeOf(info), ShapeWithFreeSizes(info, [](size_t, size_t) { return 1; }));
  }
}

void State::Keep(std::span<const Tensor* const> results) {
  for (const StateLink& link : links_) {
    const InputInfo& input = session_.inputs()[link.input];
    InContext([&] { return fmt::format("--state {}={}", session_.outputs()[link.output].name, input.name); },
              [&] { CheckInput(input, *results[link.output]); });
  }
  continues_ = session_.state().size() > 0;
}

}  // namespace edgeinfer
