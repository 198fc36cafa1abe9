// Gives the commands the flags of pipeline/flags.h, under their headings.
#include "cli/edition.h"
#include "cli/flags/parsing.h"
#include "pipeline/flags.h"

namespace edgeinfer {
namespace {

PipelineOptions& PipelineOf(Options& options) {
  if (!options.pipeline) options.pipeline = std::make_shared<PipelineOptions>();
  return *options.pipeline;
}

}  // namespace

void AddInputFlags(CLI::App& app, Options& command) {
  AddFlags(app, InputFlags(), PipelineOf(command));
  AddFlags(InGroup(app, "Pictures"), PictureFlags(), PipelineOf(command));
  AddFlags(InGroup(app, "Sound, streams and tables"), SoundFlags(), PipelineOf(command));
  InGroup(app, "Options");
}

void AddAnswerFlags(CLI::App& app, Options& command) {
  AddFlags(InGroup(app, "Answers"), AnswerFlags(), PipelineOf(command));
  InGroup(app, "Options");
}

void AddStreamFlags(CLI::App& app, Options& command) {
  AddFlags(InGroup(app, "Running as a service"), StreamFlags(), PipelineOf(command));
  app.add_flag("--append", command.append, "Add to the table that -o names, rather than replace it");
  InGroup(app, "Options");
}

}  // namespace edgeinfer
