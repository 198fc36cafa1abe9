#include "runtime/input_binding.h"

#include <algorithm>

#include "base/parse.h"
#include "base/text.h"
#include "runtime/input_shapes.h"

namespace edgeinfer {
namespace {

Tensor ParseScalar(std::string_view text) {
  if (text == "true" || text == "false") return Tensor::Scalar(DType::kInt64, text == "true" ? 1 : 0);
  if (const std::optional<int64_t> integer = ParseNumber<int64_t>(text)) return Tensor::FromInts(Shape{*integer});
  if (const std::optional<double> real = ParseNumber<double>(text)) return Tensor::Scalar(DType::kFloat64, *real);
  return {};
}

Tensor Filled(const Tensor& number, const InputInfo& input) {
  Require(kArithmetic.contains(TypeOf(input)), "it does not take numbers");
  const Tensor element = number.ConvertedTo(TypeOf(input));
  Require(IsFloat(element.dtype()) || element.Real(0) == number.Real(0), "{} cannot hold that number", element.dtype());
  Tensor tensor(element.dtype(), ShapeWithFreeSizes(input, [](size_t, size_t) { return 1; }));
  for (int64_t i = 0; i < tensor.count(); ++i) tensor.SetElement(i, element, 0);
  return tensor;
}

}  // namespace

std::string ListInputs(std::span<const InputInfo> inputs) {
  std::vector<std::string> names;
  for (const InputInfo& input : inputs) {
    if (!input.has_default) names.push_back(fmt::format("'{}' ({})", input.name, input));
  }
  return names.empty() ? "the model takes no inputs" : "the model takes " + Join(names, ", ");
}

size_t FindInput(std::span<const InputInfo> inputs, std::string_view name) {
  return static_cast<size_t>(
      std::find_if(inputs.begin(), inputs.end(), [&](const InputInfo& input) { return input.name == name; }) -
      inputs.begin());
}

std::vector<size_t> OpenInputs(std::span<const InputInfo> inputs, const std::vector<std::string>& names,
                               const std::vector<bool>& optional) {
  std::vector<bool> taken(inputs.size());
  for (const std::string& name : names) {
    const size_t input = FindInput(inputs, name);
    if (input == inputs.size()) continue;
    Require(!taken[input], "input '{}' is given twice", name);
    taken[input] = true;
  }
  std::vector<size_t> open;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!taken[i] && !inputs[i].has_default && !optional[i]) open.push_back(i);
  }
  return open;
}

std::vector<size_t> AssignInputs(std::span<const InputInfo> inputs, const std::vector<std::string>& names,
                                 std::span<const size_t> open) {
  std::vector<size_t> targets;
  for (const std::string& name : names) {
    if (targets.emplace_back(FindInput(inputs, name)) < inputs.size()) continue;
    if (open.empty()) Fail("too many inputs are given: {}", ListInputs(inputs));
    targets.back() = open.front();
    open = open.subspan(1);
  }
  return targets;
}

// Both names and paths may hold '=', so the longest name that fits decides.
const InputInfo* InputNamedIn(const std::string& argument, std::span<const InputInfo> inputs) {
  const InputInfo* named = nullptr;
  for (const InputInfo& input : inputs) {
    if (argument.starts_with(input.name + "=") && (named == nullptr || input.name.size() > named->name.size()))
      named = &input;
  }
  return named;
}

Tensor NumberFor(const InputInfo& input, std::string_view text) {
  const Tensor number = ParseScalar(text);
  if (!number.defined()) return {};
  return InContext([&] { return fmt::format("{0}={1}: for input '{0}' ({2})", input.name, text, input); },
                   [&] { return Filled(number, input); });
}

bool IsNumberArgument(const std::string& text) {
  const size_t equals = text.rfind('=');
  return equals != std::string::npos && ParseScalar(std::string_view(text).substr(equals + 1)).defined();
}

// It never opens a file, since the texts may come from a model.
std::vector<Tensor> NumberInputs(std::span<const InputInfo> inputs, std::span<const std::string> texts) {
  std::vector<Tensor> tensors(inputs.size());
  for (const std::string& text : texts) {
    Require(IsNumberArgument(text), "'{}' is not NAME=NUMBER", text);
    const size_t equals = text.rfind('=');
    const size_t i = FindInput(inputs, std::string_view(text).substr(0, equals));
    if (i == inputs.size()) Fail("{}: there is no input '{}'; {}", text, text.substr(0, equals), ListInputs(inputs));
    tensors[i] =
        InContext([&] { return text; }, [&] { return Filled(ParseScalar(text.substr(equals + 1)), inputs[i]); });
  }
  return tensors;
}

std::vector<Tensor> BindTensors(std::span<const InputInfo> inputs, const std::vector<NamedTensor>& tensors) {
  std::vector<std::string> names;
  names.reserve(tensors.size());
  for (const NamedTensor& tensor : tensors) names.push_back(tensor.name);
  const std::vector<size_t> targets =
      AssignInputs(inputs, names, OpenInputs(inputs, names, std::vector<bool>(inputs.size())));
  std::vector<Tensor> bound(inputs.size());
  for (size_t i = 0; i < tensors.size(); ++i) bound[targets[i]] = tensors[i].tensor;
  return bound;
}

}  // namespace edgeinfer
