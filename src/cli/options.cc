#include "cli/options.h"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/text.h"
#include "cli/output/console.h"
#include "cli/system/interruption.h"
#include "media/text/parse_number.h"
#include "media/text/text_file.h"

namespace edgeinfer {
namespace {

constexpr std::array<std::string_view, 2> kPrecisionNames = {"fp32", "fp16"};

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
  const int64_t size = ParseNumber<int64_t>(text).value_or(-1);
  Require(size >= 0, "in '{}', '{}' is not a size", argument, text);
  return size;
}

template <typename Number>
Number ParseValue(std::string_view text) {
  const std::optional<Number> number = ParseNumber<Number>(text);
  Require(number.has_value(), "'{}' is not a {}number", text, std::is_integral_v<Number> ? "whole " : "");
  return *number;
}

size_t ParseChoice(std::string_view text, std::span<const std::string_view> choices) {
  const auto found = std::find(choices.begin(), choices.end(), text);
  if (found == choices.end()) Fail("it must be one of {}", Join(choices, ", "));
  return static_cast<size_t>(found - choices.begin());
}

// "200M" and "1.5GB" count in thousands, as our messages do, and "2GiB" in 1024s.
int64_t ParseBytes(std::string_view text) {
  constexpr std::string_view kPrefixes = "kmgt";
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  double bytes = ParseNumber<double>(text.substr(0, digits)).value_or(0);
  std::string unit = Lowercase(Trimmed(text.substr(digits)));
  if (unit.ends_with('b')) unit.pop_back();
  const bool binary = unit.size() == 2 && unit[1] == 'i';
  const size_t prefix = unit.size() == 1 || binary ? kPrefixes.find(unit[0]) : std::string_view::npos;
  if (prefix != std::string_view::npos) bytes *= std::pow(binary ? 1024 : 1000, prefix + 1);
  Require((unit.empty() || prefix != std::string_view::npos) && bytes >= 1 && bytes < 1e18,
          "it should be a size, such as 200M or 1.5G");
  return static_cast<int64_t>(bytes);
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
    DefineOptimize();
    CLI::App& test = Command("test", "Check models against test cases in ONNX's layout", TestCommand);
    test.add_option("DIR", options_.folders, "A test case, or a folder of them")->required();
    AddExecution(test);
    AddKernelChoices(test);
    AddMemoryLimit(test);
    AddJson(AddModel(Command("check", "List a model's problems, and say whether this build runs it", CheckCommand)));
    CLI::App& inspect = Command("inspect", "Show a model's inputs, outputs, operators and needs", InspectCommand);
    AddDimensions(AddJson(AddModel(inspect)));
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
      options_.session.transform = ToConfig(transform_);
      CheckRecipe(options_.pipeline.recipe);
      if (options_.command == OptimizeCommand && !options_.list_passes) {
        Require(!options_.model.empty() && !options_.output.empty(), "optimize needs a MODEL and -o FILE");
      }
      options_.pipeline.on_note = [](const std::string& text) { Note("{}", text); };
      options_.pipeline.cancellation = &CtrlC();
      options_.pipeline.stores_flags = !options_.save_optimized.empty();
      Require(!options_.pipeline.stores_flags || options_.output.empty() ||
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

  // Takes one value each time that it is given, so that it cannot swallow the inputs after it.
  static void AddRepeatable(CLI::App& app, const char* name, std::vector<std::string>& values, const char* form,
                            const char* description) {
    app.add_option(name, values, description)->type_name(form)->allow_extra_args(false);
  }

  // Every converted option goes through this one instance of CLI11's templates, which are large.
  static CLI::Option* AddParsed(CLI::App& app, const char* name, const std::string& form, const char* description,
                                const std::function<void(const std::string&)>& store) {
    const auto in_context = [=](const std::string& text) {
      InContext([&] { return fmt::format("{} {}", name, text); }, [&] { store(text); });
    };
    return app.add_option_function<std::string>(name, in_context, description)->type_name(form);
  }

  template <typename Enum>
  static void AddChoice(CLI::App& app, const char* name, std::optional<Enum>& target,
                        std::span<const std::string_view> choices, const char* description) {
    AddParsed(app, name, Join(choices, "|"), description,
              [&target, choices](const std::string& text) { target = static_cast<Enum>(ParseChoice(text, choices)); });
  }

  template <typename Number>
  static void AddNumber(CLI::App& app, const char* name, std::optional<Number>& target, const char* form,
                        const char* description) {
    AddParsed(app, name, form, description, [&target](const std::string& text) { target = ParseValue<Number>(text); });
  }

  template <typename Number>
  static void AddNumbers(CLI::App& app, const char* name, std::vector<Number>& target, const char* form,
                         const char* description) {
    AddParsed(app, name, form, description, [&target](const std::string& text) {
      for (const std::string_view part : Split(text, ',')) target.push_back(ParseValue<Number>(Trimmed(part)));
    });
  }

  // The heading in --help for the options that follow.
  static CLI::App& InGroup(CLI::App& app, const char* heading) {
    app.option_defaults()->group(heading);
    return app;
  }

  CLI::App& AddModel(CLI::App& app, bool required = true) {
    app.add_option("MODEL", options_.model, "An ONNX file, or a folder with one")->required(required);
    AddMemoryLimit(app);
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
    AddParsed(app, "--timeout", "SECONDS", "Stop an inference that takes longer", [this](const std::string& text) {
      options_.pipeline.timeout = ParseValue<double>(text);
      Require(options_.pipeline.timeout >= 0, "it must be a number of seconds, or 0 for none");
    });
  }

  void AddMemoryLimit(CLI::App& app) {
    AddParsed(app, "--max-memory", "SIZE",
              "Refuse to hold more tensors and weights than this, such as 200M (default: the machine's)",
              [this](const std::string& text) { options_.max_memory = ParseBytes(text); });
  }

  void AddKernelChoices(CLI::App& app) {
    KernelOptions& kernels = options_.session.kernels;
    AddParsed(
        app, "--precision", "fp32|fp16", "fp16 is faster and less exact, on cores with such arithmetic (default: fp32)",
        [&kernels](const std::string& text) { kernels.half_precision = ParseChoice(text, kPrecisionNames) == 1; });
    app.add_flag("--low-memory", kernels.low_memory, "Give up the kernels that enlarge the weights");
  }

  void AddInputs(CLI::App& app) {
    app.add_option(
        "INPUT", options_.pipeline.inputs,
        "FILE, NAME=FILE or NAME=NUMBER: a picture, video, sound, CSV, .npy, .npz or .pb file, a folder, or - for "
        "standard input; random if there is none");
    AddExecution(app);
    AddDimensions(app);
    AddParsed(app, "--batch", "N", "Pictures, rows or windows in each inference (default: 1, or 16384 rows)",
              [this](const std::string& text) {
                options_.pipeline.batch = ParseValue<int64_t>(text);
                Require(options_.pipeline.batch > 0, "it must be at least 1");
              });
    app.add_flag("!--no-recipe", options_.pipeline.use_stored_recipe,
                 "Ignore the flags and labels that the model carries, and the files beside it");
    AddPictureFlags(InGroup(app, "Pictures"));
    AddSoundFlags(InGroup(app, "Sound, streams and tables"));
    InGroup(app, "Options");
  }

  void AddPictureFlags(CLI::App& app) {
    PictureRecipe& picture = options_.pipeline.recipe.picture;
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

  void AddSoundFlags(CLI::App& app) {
    Recipe& recipe = options_.pipeline.recipe;
    AddNumber(app, "--rate", recipe.rate, "HZ", "Resample sound to this rate");
    AddNumber(app, "--window", recipe.window, "N", "Samples in each inference (default: what the model fixes, or all)");
    AddNumber(app, "--hop", recipe.hop, "N", "Samples from one window to the next (default: the window)");
    AddRepeatable(app, "--state", recipe.state, "OUTPUT=INPUT", "Feed an output back, starting from zeros");
    AddParsed(app, "--raw", "FORMAT", "What a stream without a header holds, such as yuv420:640x480 or s16le:16000",
              [this](const std::string& text) { options_.pipeline.raw = ParseRawFormat(text); });
    AddParsed(app, "--columns", "A,B,C", "A table's columns to use, by name, number or range (2-5)",
              [&recipe](const std::string& text) {
                for (const std::string_view part : Split(text, ',')) recipe.columns.emplace_back(Trimmed(part));
              });
  }

  void AddAnswerFlags(CLI::App& app) {
    InGroup(app, "Answers");
    Recipe& recipe = options_.pipeline.recipe;
    app.add_option("--labels", options_.pipeline.labels_file, "Class names: lines, a synset list or JSON")
        ->type_name("FILE");
    AddNumber(app, "--top", recipe.top, "K",
              "Show the K highest scores (default with --labels: 5), or at most K boxes");
    AddChoice(app, "--decode", recipe.decode, kDecodingNames,
              "Read the outputs as boxes, text or a mask; boxes finds the layout itself");
    AddNumber(app, "--threshold", recipe.threshold, "P",
              "The least probability that counts (default: 0.5, or 0.25 for YOLO)");
    AddNumber(app, "--iou", recipe.iou, "SHARE", "The most that two boxes of a class may overlap (default: 0.45)");
    InGroup(app, "Options");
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
    AddKernelChoices(run);
    AddAnswerFlags(run);
    run.add_option("-o,--output", options_.output,
                   "Save the outputs (.npz, .npy, .pb), the answers (.csv, .tsv), or drawings (.png, FOLDER/)")
        ->type_name("FILE");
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
    AddAnswerFlags(optimize);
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
