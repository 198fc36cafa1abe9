// Which value goes to which input of a model: by name, or else in graph order.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/loaded_model.h"

namespace edgeinfer {

// For a message: "the model takes 'x' (float32 [N,3])".
std::string ListInputs(std::span<const InputInfo> inputs);

// inputs.size() if there is none.
size_t FindInput(std::span<const InputInfo> inputs, std::string_view name);

// The inputs that need a value and that none of `names` names, in graph order.
std::vector<size_t> OpenInputs(std::span<const InputInfo> inputs, const std::vector<std::string>& names,
                               const std::vector<bool>& optional);

// For each of `names`, the index of its input.
std::vector<size_t> AssignInputs(std::span<const InputInfo> inputs, const std::vector<std::string>& names,
                                 std::span<const size_t> open);

// The input of an argument NAME=VALUE, or null.
const InputInfo* InputNamedIn(const std::string& argument, std::span<const InputInfo> inputs);

// A tensor for the input that is filled with this number. Undefined if `text` is no number.
Tensor NumberFor(const InputInfo& input, std::string_view text);

// Whether it has the form NAME=NUMBER.
bool IsNumberArgument(const std::string& text);

// Per input: what the NAME=NUMBER among `texts` give it.
std::vector<Tensor> NumberInputs(std::span<const InputInfo> inputs, std::span<const std::string> texts);

// Binds each tensor whose name is an input's by that name, and the rest in graph order.
std::vector<Tensor> BindTensors(std::span<const InputInfo> inputs, const std::vector<NamedTensor>& tensors);

}  // namespace edgeinfer
