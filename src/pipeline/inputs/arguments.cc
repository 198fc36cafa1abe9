#include "pipeline/inputs/arguments.h"

#include <algorithm>
#include <filesystem>

#include "base/parse.h"
#include "base/text.h"
#include "media/array/npz.h"
#include "media/text/text_file.h"
#include "onnx/reader.h"
#include "pipeline/inputs/folder.h"
#include "pipeline/inputs/foreign_formats.h"
#include "pipeline/inputs/reader.h"

namespace edgeinfer {
namespace {

// A tensor, or files that are yet to be opened.
struct Argument {
  std::string origin;
  std::string name;
  Tensor tensor;
  FileArgument file;
};

std::vector<std::string> NamesOf(const std::vector<Argument>& arguments) {
  std::vector<std::string> names;
  names.reserve(arguments.size());
  for (const Argument& argument : arguments) names.push_back(argument.name);
  return names;
}

// A name may differ from its input's in letter case. Of several arrays, only those that NumPy numbered go by position,
// since the order of named ones means nothing.
void MatchNames(std::vector<Argument>& arrays, std::span<const InputInfo> inputs, bool must_match) {
  std::vector<std::string> unmatched;
  for (Argument& array : arrays) {
    if (FindInput(inputs, array.name) < inputs.size()) continue;
    const auto is_alike = [&](const InputInfo& input) { return Lowercase(input.name) == Lowercase(array.name); };
    if (std::count_if(inputs.begin(), inputs.end(), is_alike) == 1) {
      array.name = std::find_if(inputs.begin(), inputs.end(), is_alike)->name;
    } else {
      unmatched.push_back(array.name);
    }
  }
  const auto is_numbered = [](const std::string& name) { return name.starts_with("arr_"); };
  if (must_match && unmatched.size() > 1 && !std::all_of(unmatched.begin(), unmatched.end(), is_numbered))
    Fail("its arrays {} are not named as inputs; {}", Join(unmatched, ", "), ListInputs(inputs));
}

std::vector<Argument> ReadFile(const std::string& path, std::span<const InputInfo> inputs,
                               const PipelineOptions& options, bool takes_all = true) {
  std::error_code error;
  if (path != kStandardInput && std::filesystem::is_directory(path, error))
    return {{path, "", {}, {{}, ListFolder(path, options), /*is_series=*/true}}};
  if (!path.ends_with(".pb") && !path.ends_with(".npz")) return {{path, "", {}, {{}, {path}}}};
  const ModelSource file = ModelSource::FromFile(path);
  std::vector<Argument> entries;
  InContext(
      [&] { return path; },
      [&] {
        for (NamedTensor& entry : path.ends_with(".pb") ? std::vector{ReadTensorProto(file)} : DecodeNpz(file.bytes()))
          entries.push_back({path, std::move(entry.name), std::move(entry.tensor)});
        Require(!entries.empty(), "it holds no arrays");
        MatchNames(entries, inputs, /*must_match=*/takes_all);
      });
  return entries;
}

std::vector<Argument> ReadArgument(const std::string& text, std::span<const InputInfo> inputs,
                                   const PipelineOptions& options) {
  const InputInfo* named = InputNamedIn(text, inputs);
  if (named == nullptr) {
    const size_t equals = text.find('=');
    std::error_code error;
    if (equals != std::string::npos && !std::filesystem::exists(text, error))
      Fail("{}: there is no input '{}'; {}", text, text.substr(0, equals), ListInputs(inputs));
    return ReadFile(text, inputs, options);
  }
  const std::string value = text.substr(named->name.size() + 1);
  if (const Tensor number = NumberFor(*named, value); number.defined()) return {{text, named->name, number}};
  std::vector<Argument> arguments = ReadFile(value, {named, 1}, options, /*takes_all=*/false);
  if (arguments.size() > 1) std::erase_if(arguments, [&](const Argument& entry) { return entry.name != named->name; });
  Require(arguments.size() == 1, "{}: it holds several arrays, and none is called '{}'", value, named->name);
  arguments[0].name = named->name;
  return arguments;
}

// With one input open, every file without a name is for it. With several, one table may fill them all.
void ShareOutUnnamedFiles(std::vector<Argument>& arguments, std::span<const InputInfo> inputs,
                          const std::vector<size_t>& open) {
  const auto is_named = [&](const Argument& argument) { return FindInput(inputs, argument.name) < inputs.size(); };
  const auto unnamed = std::stable_partition(arguments.begin(), arguments.end(), is_named);
  if (unnamed == arguments.end() ||
      std::any_of(unnamed, arguments.end(), [](const Argument& argument) { return argument.tensor.defined(); }))
    return;
  FileArgument& first = unnamed->file;
  if (open.size() > 1 && unnamed + 1 == arguments.end() &&
      (HasTableEnding(first.paths[0]) || first.paths[0] == kStandardInput))
    first.inputs = open;
  if (open.size() != 1 || first.in_memory) return;
  for (auto other = unnamed + 1; other != arguments.end(); ++other) {
    first.paths.insert(first.paths.end(), other->file.paths.begin(), other->file.paths.end());
    first.is_series = true;
  }
  arguments.erase(unnamed + 1, arguments.end());
}

}  // namespace

Arguments BindArguments(const Session& session, const PipelineOptions& options,
                        std::span<const std::string> stored_numbers, const std::vector<bool>& optional,
                        const std::string& name_in_memory) {
  const std::span<const InputInfo> inputs = session.inputs();
  const auto model = [&] { return session.source().name(); };
  for (const std::string& text : options.inputs) {
    RefuseUrl(text, model());
    RefuseUrl(std::string_view(text).substr(text.find('=') + 1), model());
  }
  std::vector<Argument> arguments;
  if (!name_in_memory.empty()) arguments.push_back({.file = {.paths = {name_in_memory}, .in_memory = true}});
  for (const std::string& text : options.inputs) {
    for (Argument& argument : ReadArgument(text, inputs, options)) arguments.push_back(std::move(argument));
  }
  Arguments bound{
      InContext([&] { return model() + ": its recipe"; }, [&] { return NumberInputs(inputs, stored_numbers); })};
  std::vector<bool> filled = optional;
  for (size_t i = 0; i < inputs.size(); ++i) filled[i] = filled[i] || bound.tensors[i].defined();
  const std::vector<size_t> open = InContext(model, [&] { return OpenInputs(inputs, NamesOf(arguments), filled); });
  ShareOutUnnamedFiles(arguments, inputs, open);
  const std::vector<size_t> targets = InContext(model, [&] { return AssignInputs(inputs, NamesOf(arguments), open); });
  for (size_t k = 0; k < arguments.size(); ++k) {
    Argument& argument = arguments[k];
    if (argument.file.inputs.empty()) argument.file.inputs = {targets[k]};
    for (const size_t i : argument.file.inputs) filled[i] = true;
    Tensor& tensor = bound.tensors[targets[k]] =
        NarrowedFor(inputs[targets[k]], argument.tensor, argument.origin, options);
    if (tensor.defined()) {
      InContext([&] { return fmt::format("{}: {}", model(), argument.origin); },
                [&] { CheckInput(inputs[targets[k]], tensor); });
    } else {
      bound.files.push_back(std::move(argument.file));
    }
  }
  for (const size_t i : open)
    Require(filled[i], "{0}: input '{1}' ({2}) is missing; give it as '{1}=FILE', or feed it with --state", model(),
            inputs[i].name, inputs[i]);
  return bound;
}

}  // namespace edgeinfer
