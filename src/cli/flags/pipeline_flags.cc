// The flags that say how files become inputs, and outputs become answers.
#include "cli/edition.h"
#include "cli/flags/parsing.h"
#include "pipeline/options.h"

namespace edgeinfer {
namespace {

PipelineOptions& PipelineOf(Options& options) {
  if (!options.pipeline) options.pipeline = std::make_shared<PipelineOptions>();
  return *options.pipeline;
}

void AddWords(CLI::App& app, const char* name, std::vector<std::string>& words, const char* description) {
  AddParsed(app, name, "A,B,C", description, [&words](const std::string& text) {
    for (const std::string_view part : Split(text, ',')) words.emplace_back(Trimmed(part));
  });
}

void AddPictureFlags(CLI::App& app, PipelineOptions& options) {
  PictureRecipe& picture = options.recipe.picture;
  AddChoice(app, "--normalize", picture.normalization, std::span(kNormalizationNames).first(kNormalizationPresets),
            "The pixel values that the model was trained on");
  AddNumbers(app, "--mean", picture.mean, "A[,B,C]", "Subtract this from each channel");
  AddNumbers(app, "--std", picture.deviation, "A[,B,C]", "Then divide by this");
  app.add_flag_function(
      "--bgr,!--rgb", [&picture](int64_t count) { picture.bgr = count > 0; },
      "Order the channels blue, green, red, or not");
  AddChoice(app, "--fit", picture.fit, kFitNames, "How a picture gets the model's size (default: stretch)");
  AddNumber(app, "--crop-share", picture.crop_share, "SHARE", "Keep only this central share, such as 0.875");
  AddChoice(app, "--filter", picture.filter, kFilterNames, "How it is resized (default: bilinear)");
  AddNumbers(app, "--crop", picture.crop, "LEFT,TOP,RIGHT,BOTTOM", "Use only this part of each picture");
}

void AddSoundFlags(CLI::App& app, PipelineOptions& options) {
  Recipe& recipe = options.recipe;
  AddNumber(app, "--rate", recipe.rate, "HZ", "Resample sound to this rate");
  AddNumber(app, "--window", recipe.window, "N",
            "Samples or rows in each inference (default: what the model fixes, or all)");
  AddNumber(app, "--hop", recipe.hop, "N", "Samples or rows from one window to the next (default: the window)");
  AddRepeatable(app, "--state", recipe.state, "OUTPUT=INPUT", "Feed an output back, starting from zeros");
  AddParsed(app, "--raw", "FORMAT", "What a stream without a header holds, such as yuv420:640x480 or s16le:16000",
            [&options](const std::string& text) { options.raw = ParseRawFormat(text); });
  AddWords(app, "--columns", recipe.columns, "A table's columns to use, by name, number or range (2-5)");
}

}  // namespace

void AddInputFlags(CLI::App& app, Options& command) {
  PipelineOptions& options = PipelineOf(command);
  AddParsed(app, "--batch", "N", "Pictures, rows or windows in each inference (default: 1, or 16384 rows)",
            [&options](const std::string& text) {
              options.batch = ParseValue<int64_t>(text);
              Require(options.batch > 0, "it must be at least 1");
            });
  app.add_flag("!--no-recipe", options.use_stored_recipe,
               "Ignore the flags and labels that the model carries, and the files beside it");
  AddPictureFlags(InGroup(app, "Pictures"), options);
  AddSoundFlags(InGroup(app, "Sound, streams and tables"), options);
  InGroup(app, "Options");
}

void AddAnswerFlags(CLI::App& app, Options& command) {
  PipelineOptions& options = PipelineOf(command);
  InGroup(app, "Answers");
  Recipe& recipe = options.recipe;
  app.add_option("--labels", options.labels_file, "Class names: lines, a synset list or JSON")->type_name("FILE");
  AddNumber(app, "--top", recipe.top, "K", "Show the K highest scores (default with --labels: 5), or at most K boxes");
  app.add_flag_function(
      "--probabilities", [&recipe](int64_t /*count*/) { recipe.probabilities = true; },
      "Show a classifier's scores as probabilities");
  AddWords(app, "--classes", recipe.classes, "Answer only with these classes, by name or number");
  AddChoice(app, "--decode", recipe.decode, kDecodingNames,
            "Read the outputs as boxes, text, a mask or depths; boxes finds the layout itself");
  AddNumber(app, "--threshold", recipe.threshold, "P",
            "The least probability that counts (default: what is usual for the layout)");
  AddNumber(app, "--iou", recipe.iou, "SHARE", "The most that two boxes of a class may overlap (default: 0.45)");
  InGroup(app, "Options");
}

void AddStreamFlags(CLI::App& app, Options& command) {
  PipelineOptions& options = PipelineOf(command);
  InGroup(app, "Running as a service");
  app.add_flag_function(
      "--latest,!--no-latest", [&options](int64_t count) { options.latest = count > 0; },
      "Answer only the newest frame (default: for a camera, but not for a pipe)");
  app.add_flag("--changes", options.only_changes, "Answer only when the set of answers changes");
  AddParsed(app, "--hold", "SECONDS", "How long a change must last to count (default: 0.3)",
            [&options](const std::string& text) {
              options.hold = ParseValue<double>(text);
              Require(options.hold >= 0, "it must be a number of seconds");
            });
  app.add_flag("--append", command.append, "Add to the table that -o names, rather than replace it");
  InGroup(app, "Options");
}

}  // namespace edgeinfer
