#include "cli/options.h"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <charconv>

#include "cli/console.h"

namespace edgeinfer {
namespace {

// The arguments that become an ei_transform_config.
struct TransformArguments {
  std::string level = "all";
  std::vector<std::string> dims;
  std::vector<std::string> denotations;
  std::vector<std::string> input_shapes;
  std::vector<std::string> skip;
  std::vector<std::string> only;
  bool freeze = false;
  int64_t growth_budget = 0;
};

int64_t ParseSize(std::string_view text, std::string_view argument) {
  int64_t size = -1;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  Require(error == std::errc() && end == text.data() + text.size() && size >= 0, "in '{}', '{}' is not a size",
          argument, text);
  return size;
}

void AddDim(ei_transform_config& config, std::string_view argument, bool by_denotation) {
  const size_t equals = argument.rfind('=');
  Require(equals != std::string_view::npos && equals > 0, "'{}' should be NAME=N, such as batch=1", argument);
  const std::string_view name = argument.substr(0, equals);
  constexpr std::string_view kStandard[] = {"DATA_BATCH", "DATA_CHANNEL", "DATA_TIME", "DATA_FEATURE"};
  by_denotation = by_denotation || std::find(std::begin(kStandard), std::end(kStandard), name) != std::end(kStandard);
  AddDimOverride(config, by_denotation ? EI_DIM_BY_DENOTATION : EI_DIM_BY_NAME, name,
                 ParseSize(argument.substr(equals + 1), argument));
}

void AddShape(ei_transform_config& config, std::string_view argument) {
  const size_t equals = argument.rfind('=');
  std::vector<int64_t> sizes;
  for (size_t start = equals + 1, end = 0; start <= argument.size(); start = end + 1) {
    end = std::min(argument.find_first_of("x,", start), argument.size());
    const std::string_view size = argument.substr(start, end - start);
    sizes.push_back(size == "?" || size == "-1" ? -1 : ParseSize(size, argument));
  }
  AddInputShape(config, equals == std::string_view::npos ? "" : argument.substr(0, equals), sizes);
}

TransformConfig ToConfig(const TransformArguments& arguments) {
  ei_transform_config config = TransformConfig().fields();
  config.level = arguments.level == "none" ? EI_LEVEL_NONE : arguments.level == "basic" ? EI_LEVEL_BASIC : EI_LEVEL_ALL;
  config.flags = arguments.freeze ? EI_FLAG_FREEZE_INITIALIZERS : 0;
  config.growth_budget = arguments.growth_budget;
  for (const std::string& dim : arguments.dims) AddDim(config, dim, /*by_denotation=*/false);
  for (const std::string& dim : arguments.denotations) AddDim(config, dim, /*by_denotation=*/true);
  for (const std::string& shape : arguments.input_shapes) AddShape(config, shape);
  for (const std::string& pass : arguments.skip) AddSkippedPass(config, pass);
  for (const std::string& pass : arguments.only) AddOnlyPass(config, pass);
  return TransformConfig(config);
}

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", "edgeinfer " EDGEINFER_VERSION);
    app_.require_subcommand(1);
    DefineRun();
    DefineBench();
    DefineOptimize();
    CLI::App& test = Command("test", "Check models against test cases in ONNX's layout", TestCommand);
    test.add_option("DIR", options_.folders, "A test case, or a folder of them")->required();
    AddExecution(test);
    AddJson(AddModel(Command("check", "List a model's problems, and say whether this build runs it", CheckCommand)));
    AddDimensions(
        AddJson(AddModel(Command("inspect", "Show a model's inputs, outputs, operators and needs", InspectCommand))));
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
      options_.session.transform = ToConfig(transform_);
      if (options_.command == OptimizeCommand && !options_.list_passes) {
        Require(!options_.model.empty() && !options_.output.empty(), "optimize needs a MODEL and -o FILE");
      }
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

  // Takes one value each time that it is given, so that it cannot swallow the inputs after it.
  static void AddRepeatable(CLI::App& app, const char* name, std::vector<std::string>& values, const char* form,
                            const char* description) {
    app.add_option(name, values, description)->type_name(form)->allow_extra_args(false);
  }

  template <typename Enum, typename Target>
  static void AddChoice(CLI::App& app, const char* name, Target& target, const std::vector<std::string>& choices,
                        const char* description) {
    const auto store = [&target, choices](const std::string& choice) {
      target = static_cast<Enum>(std::find(choices.begin(), choices.end(), choice) - choices.begin());
    };
    app.add_option_function<std::string>(name, store, description)->check(CLI::IsMember(choices))->type_name("");
  }

  CLI::App& AddModel(CLI::App& app, bool required = true) {
    app.add_option("MODEL", options_.model, "An ONNX file")->required(required);
    return app;
  }

  CLI::App& AddJson(CLI::App& app) {
    app.add_flag("--json", options_.json, "Print the result as JSON");
    return app;
  }

  void AddDimensions(CLI::App& app) {
    AddRepeatable(app, "--dim", transform_.dims, "NAME=N",
                  "Fix a free dimension, by name or by a standard denotation (DATA_BATCH)");
    AddRepeatable(app, "--dim-denotation", transform_.denotations, "NAME=N",
                  "Fix the free dimensions that have this denotation");
    AddRepeatable(app, "--input-shape", transform_.input_shapes, "NAME=1x3x224x224",
                  "Fix an input's free dimensions; ? leaves one free");
  }

  void AddExecution(CLI::App& app) {
    app.add_option("--threads", options_.session.threads, "Threads to use (default: every usable core)")
        ->check(CLI::Range(0, kMostThreads));
    app.add_option("--opt", transform_.level,
                   "none runs the graph as written, on reference kernels; basic leaves out fusions")
        ->check(CLI::IsMember({"none", "basic", "all"}))
        ->type_name("")
        ->capture_default_str();
    AddRepeatable(app, "--skip", transform_.skip, "PASS", "Leave out a pass (see optimize --list-passes)");
    AddRepeatable(app, "--only", transform_.only, "PASS", "Apply only the passes named this way");
  }

  void AddInputs(CLI::App& app) {
    app.add_option("INPUT", options_.inputs,
                   "FILE, NAME=FILE or NAME=NUMBER (.npy, .npz, .pb, .png); random if there is none");
    AddExecution(app);
    AddDimensions(app);
    PictureRecipe& picture = options_.picture;
    AddChoice<Normalization>(app, "--normalize", picture.normalization, {"imagenet", "unit", "signed", "raw"},
                             "Pixel values (default: unit, or raw for integers)");
    app.add_option("--mean", picture.mean, "Subtract this from each channel")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("A[,B,C]");
    app.add_option("--std", picture.deviation, "Then divide by this")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("A[,B,C]");
    app.add_flag_callback(
        "--bgr", [&picture] { picture.bgr = true; }, "Order the channels blue, green, red");
    AddChoice<Fit>(app, "--fit", picture.fit, {"stretch", "crop", "letterbox"},
                   "How a picture gets the model's size (default: stretch)");
  }

  void AddSaving(CLI::App& app) {
    app.add_flag("--freeze-initializers", transform_.freeze, "Save initializers that are also inputs as constants");
    app.add_flag("!--no-verify", options_.verify, "Save without comparing the result with the original");
    app.add_option_function<double>(
           "--tolerance", [this](double value) { options_.tolerance = value; },
           "Allowed difference, as a share of an output's largest value")
        ->check(CLI::Range(0.0, 1e30))
        ->type_name("SHARE");
    app.add_option("--growth-budget", transform_.growth_budget, "Bytes that folding may add (default: 48 KB plus 4%)")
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
    run.add_option("-o,--output", options_.output, "Save the outputs: all to .npz, or a single one to .npy or .pb")
        ->type_name("FILE");
    run.add_option("--labels", options_.labels, "Class names, one per line")->type_name("FILE");
    run.add_option("--top", options_.top, "Show the K highest scores (default with --labels: 5)")
        ->check(CLI::Range(1, 1 << 30))
        ->type_name("K");
    run.add_option("--save-optimized", options_.save_optimized, "Also save the optimized model")->type_name("FILE");
    AddSaving(run);
  }

  void DefineBench() {
    CLI::App& bench = AddJson(AddModel(Command("bench", "Time a model", BenchCommand)));
    AddInputs(bench);
    AddProfile(bench);
    bench.add_option("--runs", options_.runs, "Timed inferences")
        ->check(CLI::Range(1, 100'000'000))
        ->capture_default_str();
    bench.add_option("--warmup", options_.warmup, "Inferences before those")
        ->check(CLI::Range(0, 100'000'000))
        ->capture_default_str();
  }

  void DefineOptimize() {
    CLI::App& optimize =
        AddModel(Command("optimize", "Save an optimized model as standard ONNX", OptimizeCommand), /*required=*/false);
    AddInputs(optimize);
    optimize.add_option("-o,--output", options_.output, "Where to save it; may be MODEL itself")->type_name("FILE");
    AddSaving(optimize);
    optimize.add_flag("--explain", options_.explain, "Say what each pass did, or why it declined");
    optimize.add_flag("--list-passes", options_.list_passes, "List the passes and stop");
  }

  CLI::App app_{"Runs and optimizes ONNX models.", "edgeinfer"};
  Options options_;
  TransformArguments transform_;
};

}  // namespace

std::optional<Options> ParseCommandLine(int argc, char** argv, int& exit_status) {
  return Parser().Parse(argc, argv, exit_status);
}

}  // namespace edgeinfer
