#include "cli/edition.h"

#include <CLI/CLI.hpp>

#include "cli/output/console.h"
#include "onnx/reader.h"
#include "runtime/input_binding.h"
#include "runtime/stand_in_inputs.h"

namespace edgeinfer {
namespace {

NamedTensor ReadTensorArgument(const std::string& argument, std::span<const InputInfo> inputs) {
  const InputInfo* input = InputNamedIn(argument, inputs);
  const std::string value = argument.substr(input != nullptr ? input->name.size() + 1 : 0);
  if (const Tensor number = input != nullptr ? NumberFor(*input, value) : Tensor(); number.defined())
    return {input->name, number};
  Require(value.ends_with(".pb"),
          "{}: this minimal build reads only ONNX tensors (.pb), and NAME=NUMBER; {}. For other files, use the whole "
          "program",
          argument, ListInputs(inputs));
  const ModelSource file = ModelSource::FromFile(value);
  NamedTensor tensor = InContext([&] { return file.name(); }, [&] { return ReadTensorProto(file); });
  if (input != nullptr) tensor.name = input->name;
  return tensor;
}

}  // namespace

const char* const kModelHelp = "An ONNX file";
const char* const kInputHelp =
    "FILE, NAME=FILE or NAME=NUMBER, where FILE is an ONNX tensor (.pb); random if there is none";
const char* const kRunOutputHelp = "Save the output as an ONNX tensor (.pb)";

void AddInputFlags(CLI::App& /*app*/, Options& /*command*/) {}
void AddAnswerFlags(CLI::App& /*app*/, Options& /*command*/) {}
void AddStreamFlags(CLI::App& /*app*/, Options& /*command*/) {}

void AddTrainFlags(CLI::App& app, Options& /*command*/) { app.group("")->allow_extras(); }

int TrainCommand(const Options& /*options*/) { Fail("this minimal build cannot train; use the whole program"); }

void CompleteOptions(Options& options) {
  Require(options.command != RunCommand || options.output.empty() || options.output.ends_with(".pb"),
          "{}: this minimal build saves outputs only as .pb files; --json prints them all", options.output);
}

bool BenchGeneration(const ModelSource& /*source*/, const Options& /*options*/) { return false; }
void AddQuantizeFlags(CLI::App& app, Options& /*command*/) { app.group("")->allow_extras(); }

int QuantizeCommand(const Options& /*options*/) { Fail("this minimal build cannot quantize; use the whole program"); }

std::string ModelFileOf(const std::string& argument) { return argument; }

std::vector<Tensor> ReadInputs(const Session& session, const Options& options) {
  if (options.inputs.empty()) {
    StandInInputs stand_in = MakeStandInInputs(session, options.bounds);
    if (!stand_in.note.empty()) Note("{}", stand_in.note);
    return std::move(stand_in.tensors);
  }
  std::vector<NamedTensor> given;
  given.reserve(options.inputs.size());
  for (const std::string& argument : options.inputs) given.push_back(ReadTensorArgument(argument, session.inputs()));
  return InContext([&] { return session.source().name(); }, [&] { return BindTensors(session.inputs(), given); });
}

// Both an input's name and a path may hold '=', so every reading of NAME=FILE counts.
void RequireNotAnInput(const std::string& output, const Options& options) {
  for (std::string_view argument : options.inputs) {
    for (size_t equals = 0; equals != std::string_view::npos; argument.remove_prefix(equals + 1)) {
      Require(!SameFile(output, std::string(argument)), "{}: that could replace the input {}; save somewhere else",
              output, argument);
      equals = argument.find('=');
    }
  }
}

// A recipe that the model already has stays in its metadata.
bool StoreFlags(Model& /*model*/, const ModelSource& /*source*/, const Options& /*options*/) { return false; }

}  // namespace edgeinfer
