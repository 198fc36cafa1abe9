// The commands, and the flags that every build has.
#include <CLI/CLI.hpp>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/parse.h"
#include "base/text.h"
#include "cli/edition.h"
#include "cli/flags/parsing.h"
#include "cli/output/console.h"
#include "cli/system/interruption.h"
#include "runtime/session_flags.h"

namespace edgeinfer {
namespace {

// Neither file need exist yet.
bool SamePlace(const std::string& a, const std::string& b) {
  std::error_code error;
  const auto place = [&](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path), error);
  };
  return place(a) == place(b);
}

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", "edgeinfer " EDGEINFER_VERSION);
    app_.require_subcommand(1);
    DefineRun();
    DefineBench();
    DefineQuantize();
    DefineOptimize();
    DefineTrain();
    CLI::App& test = Command("test", "Check models against test cases in ONNX's layout", TestCommand);
    test.add_option("DIR", options_.folders, "A test case, or a folder of them")->required();
    AddExecution(test);
    AddKernelChoices(test);
    AddMemoryLimit(test);
    AddJson(AddModel(Command("check", "List a model's problems, and say whether this build runs it", CheckCommand)));
    CLI::App& inspect = Command("inspect", "Show a model's inputs, outputs, operators and needs", InspectCommand);
    AddFlags(AddJson(AddModel(inspect)), DimensionFlags(), session_);
    inspect.add_flag("--kernels", options_.list_kernels, "List each step's kernel, and why faster ones declined it");
    AddKernelChoices(inspect);
    AddJson(Command("doctor", "Describe this machine and test the kernels chosen for it", DoctorCommand));
  }

  std::optional<Options> Parse(int argc, char** argv, int& exit_status) {
    exit_status = kExitUsage;
    try {
      if (argc > 1 && argv[1][0] != '-' &&
          app_.get_subcommands([&](CLI::App* c) { return c->check_name(argv[1]); }).empty()) {
        Fail("there is no command '{}'; to run a model, use 'edgeinfer run MODEL'", argv[1]);
      }
      if (argc == 1) return PrintToStderr(app_.help()), std::nullopt;
      app_.parse(argc, argv);
      options_.session = session_.ToOptions();
      options_.bounds.timeout = session_.timeout;
      options_.bounds.cancellation = &CtrlC();
      CompleteOptions(options_);
      if (options_.command == OptimizeCommand && !options_.list_passes) {
        Require(!options_.model.empty() && !options_.output.empty(), "optimize needs a MODEL and -o FILE");
      }
      Require(options_.save_optimized.empty() || options_.output.empty() ||
                  !SamePlace(options_.save_optimized, options_.output),
              "-o and --save-optimized name the same file");
      return options_;
    } catch (const CLI::Success& request) {
      exit_status = app_.exit(request);
    } catch (const CLI::ParseError& error) {
      Note("{}; see --help", error.what());
    } catch (const Error& error) {
      Note("{}", error.what());
    }
    return std::nullopt;
  }

 private:
  CLI::App& Command(const char* name, const char* description, int (*command)(const Options&)) {
    return *app_.add_subcommand(name, description)->callback([this, command] { options_.command = command; });
  }

  CLI::App& AddModel(CLI::App& app, bool required = true) {
    app.add_option("MODEL", options_.model, kModelHelp)->required(required);
    AddMemoryLimit(app);
    return app;
  }

  CLI::App& AddJson(CLI::App& app) {
    app.add_flag("--json", options_.json, "Print the result as JSON");
    return app;
  }

  void AddExecution(CLI::App& app) { AddFlags(app, ExecutionFlags(), session_); }

  void AddMemoryLimit(CLI::App& app) {
    AddParsed(app, "--max-memory", "SIZE",
              "Refuse to hold more tensors and weights than this, such as 200M (default: the machine's)",
              [this](const std::string& text) { options_.max_memory = ParseBytes(text); });
  }

  void AddKernelChoices(CLI::App& app) { AddFlags(app, KernelFlags(), session_); }

  void AddInputs(CLI::App& app) {
    app.add_option("INPUT", options_.inputs, kInputHelp);
    AddExecution(app);
    AddFlags(app, DimensionFlags(), session_);
    AddInputFlags(app, options_);
  }

  void AddSaving(CLI::App& app) {
    app.add_flag_callback(
        "--freeze-initializers", [this] { session_.transform.flags |= EI_FLAG_FREEZE_INITIALIZERS; },
        "Save initializers that are also inputs as constants");
    app.add_flag("!--no-verify", options_.verify, "Save without comparing the result with the original");
    app.add_option_function<double>(
           "--tolerance", [this](double value) { options_.tolerance = value; },
           "Allowed difference, as a share of an output's largest value")
        ->check(CLI::Range(0.0, 1e30))
        ->type_name("SHARE");
    app.add_option("--growth-budget", session_.transform.growth_budget,
                   "Bytes that folding may add (default: 48 KB plus 4%)")
        ->check(CLI::PositiveNumber)
        ->type_name("BYTES");
  }

  void AddProfile(CLI::App& app) {
    app.add_flag("--profile", options_.profile, "Show each node's time, share and kernel");
  }

  void DefineRun() {
    CLI::App& run = AddJson(AddModel(Command("run", "Run a model and show its outputs", RunCommand)));
    AddInputs(run);
    AddProfile(run);
    AddKernelChoices(run);
    AddAnswerFlags(run, options_);
    AddStreamFlags(run, options_);
    run.add_option("-o,--output", options_.output, kRunOutputHelp)->type_name("FILE");
    run.add_option("--save-optimized", options_.save_optimized, "Also save the optimized model")->type_name("FILE");
    AddSaving(run);
  }

  void DefineBench() {
    CLI::App& bench = AddJson(AddModel(Command("bench", "Time a model", BenchCommand)));
    AddInputs(bench);
    AddProfile(bench);
    AddKernelChoices(bench);
    bench.add_option("--runs", options_.runs, "Timed inferences")
        ->check(CLI::Range(1, 100'000'000))
        ->capture_default_str();
    bench
        .add_option_function<int>(
            "--prompt-tokens", [this](int count) { options_.prompt_tokens = count; },
            "For a language model: the length of the prompt, after which each run is one token (default: 32)")
        ->check(CLI::Range(1, 100'000'000));
    bench.add_option("--warmup", options_.warmup, "Inferences before those")
        ->check(CLI::Range(0, 100'000'000))
        ->capture_default_str();
  }

  void DefineQuantize() {
    CLI::App& quantize =
        AddJson(AddModel(Command("quantize", "Save a smaller, faster model that keeps its answers", QuantizeCommand)));
    AddExecution(quantize);
    AddFlags(quantize, DimensionFlags(), session_);
    AddQuantizeFlags(quantize, options_);
  }

  void DefineOptimize() {
    CLI::App& optimize =
        AddModel(Command("optimize", "Save an optimized model as standard ONNX", OptimizeCommand), /*required=*/false);
    AddInputs(optimize);
    optimize.add_option("-o,--output", options_.output, "Where to save it; may be MODEL itself")->type_name("FILE");
    AddSaving(optimize);
    AddAnswerFlags(optimize, options_);
    optimize.add_flag("--explain", options_.explain, "Say what each pass did, or why it declined");
    optimize.add_flag("--list-passes", options_.list_passes, "List the passes and stop");
  }

  void DefineTrain() {
    CLI::App& train = AddJson(AddModel(Command("train", "Teach a model, and save it as standard ONNX", TrainCommand)));
    AddFlags(train, ExecutionFlags().first(1), session_);  // --threads
    AddFlags(train, DimensionFlags(), session_);
    AddTrainFlags(train, options_);
  }

  CLI::App app_{"Runs, optimizes and trains ONNX models.", "edgeinfer"};
  Options options_;
  SessionArguments session_;
};

}  // namespace

std::optional<Options> ParseCommandLine(int argc, char** argv, int& exit_status) {
  return Parser().Parse(argc, argv, exit_status);
}

}  // namespace edgeinfer
