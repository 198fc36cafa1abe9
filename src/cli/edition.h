// Where the whole program and the minimal one differ. The first stands on the pipeline, in edition.cc and
// flags/pipeline_flags.cc. The second takes only ONNX's tensor files, in minimal/. Each also has its own RunCommand().
#pragma once

#include "cli/options.h"
#include "graph/model.h"

namespace CLI {
class App;
}

namespace edgeinfer {

extern const char* const kModelHelp;
extern const char* const kInputHelp;
extern const char* const kRunOutputHelp;

void AddQuantizeFlags(CLI::App& app, Options& command);
void AddInputFlags(CLI::App& app, Options& command);
void AddAnswerFlags(CLI::App& app, Options& command);
void AddStreamFlags(CLI::App& app, Options& command);
void AddTrainFlags(CLI::App& app, Options& command);
// Checks those flags, once all are parsed.
void CompleteOptions(Options& options);

// Times a prompt and the tokens after it. Returns false, having done nothing, unless `source` is a language model.
bool BenchGeneration(const ModelSource& source, const Options& options);

// The ONNX file that the argument MODEL stands for.
std::string ModelFileOf(const std::string& argument);

// The inputs of one inference, from the INPUT arguments or else seeded.
std::vector<Tensor> ReadInputs(const Session& session, const Options& options);

// Fails if `output` is a file that the INPUT arguments or the flags name.
void RequireNotAnInput(const std::string& output, const Options& options);

// Stores the flags in a model that is about to be saved, and tries them. Returns whether it has a recipe.
bool StoreFlags(Model& model, const ModelSource& source, const Options& options);

}  // namespace edgeinfer
