#include <CLI/CLI.hpp>

#include "cli/edition.h"
#include "cli/flags/parsing.h"
#include "cli/train/options.h"

namespace edgeinfer {
namespace {

constexpr std::array<std::string_view, 2> kOptimizerNames = {"adamw", "sgd"};
constexpr std::array<std::string_view, 3> kBatchNormNames = {"frozen", "train", "as_exported"};
constexpr std::array<std::string_view, 3> kDecayNames = {"none", "linear", "cosine"};

template <typename Number>
void AddInRange(CLI::App& app, const char* name, std::optional<Number>& target, const char* form, Number least,
                Number most, const char* description) {
  AddParsed(app, name, form, description, [&target, least, most](const std::string& text) {
    target = ParseValue<Number>(text);
    Require(*target >= least && *target <= most, "it must lie between {} and {}", least, most);
  });
}

}  // namespace

void AddTrainFlags(CLI::App& app, Options& command) {
  constexpr int64_t kMostRounds = 1'000'000'000;
  constexpr double kLargest = 1e30;
  TrainOptions& o = *(command.train = std::make_shared<TrainOptions>());
  app.add_option(
      "DATA", o.data,
      "A folder with a subfolder of pictures or sounds per class, a .npz file of the inputs and 'target', or a table");
  app.add_option("-o,--output", command.output, "Where to save the trained model")->type_name("FILE");
  app.add_option("--train", o.trained,
                 "Every weight, the last N layers, or these weights (default: a new last layer for folders, or all)")
      ->type_name("all|N|NAME,...");
  app.add_flag("--list-weights", o.lists_weights, "List the weights that --train chooses from, and stop");
  AddInRange<int64_t>(app, "--epochs", o.epochs, "N", 1, kMostRounds,
                      "Passes over the data (default: 10, or 30 for a new last layer)");
  AddInRange(app, "--lr", o.learning_rate, "X", 0.0, kLargest,
             "The learning rate (default: 0.001, or 0.0001 for folders with --train)");
  AddChoice(app, "--loss", o.loss, kLossNames, "What to minimize (default: what fits the target)");
  app.add_option("--target", o.target_column,
                 "A table's target columns, by name or number (default: 'target', 'label' or 'class', or the last)")
      ->type_name("A[,B]");
  AddInRange(app, "--validation", o.validation_share, "SHARE", 0.0, 0.9,
             "How much of the data to hold back (default: 0.2)");
  AddNumber(app, "--seed", o.seed, "N", "Of the split, the order and Dropout (default: 0)");

  app.add_flag("--profile", command.profile, "Show each node's time, share and kernel in a step");

  InGroup(app, "Optimizer");
  AddChoice(app, "--optimizer", o.optimizer, kOptimizerNames, "With PyTorch's rules (default: adamw)");
  AddInRange(app, "--weight-decay", o.weight_decay, "X", 0.0, kLargest, "(default: 0.01 for adamw, 0 for sgd)");
  AddInRange(app, "--momentum", o.momentum, "X", 0.0, 1.0, "Of sgd (default: 0)");
  AddInRange(app, "--clip", o.max_gradient_norm, "NORM", 0.0, kLargest, "Scale the gradients down to this norm");
  AddInRange<int64_t>(app, "--warmup", o.warmup_steps, "STEPS", 0, kMostRounds,
                      "Steps in which the learning rate rises (default: 0)");
  AddChoice(app, "--decay", o.decay, kDecayNames, "How it then falls to 0 (default: cosine)");
  AddChoice(app, "--batch-norm", o.batch_norm, kBatchNormNames,
            "Whether its statistics follow the data (default: as_exported)");

  InGroup(app, "Checkpoints");
  app.add_option("--checkpoint", o.checkpoint, "Where to keep it (default: OUT.checkpoint, until the run ends)")
      ->type_name("FILE");
  AddInRange(app, "--checkpoint-every", o.checkpoint_seconds, "SECONDS", 0.0, kLargest, "(default: 60)");
  app.add_flag("--resume", o.must_resume,
               "Fail unless there is a checkpoint of this run; one that is there is used anyway");
  InGroup(app, "Options");

  AddInputFlags(app, command);
  app.get_option("--batch")->description("Items in each step (default: 32, or 16 for folders)");
  for (const char* name : {"--raw", "--state"}) app.remove_option(app.get_option(name));
}

}  // namespace edgeinfer
