#include "pipeline/flags.h"

#include <set>
#include <utility>

#include "base/text.h"
#include "base/usage_error.h"

namespace edgeinfer {
namespace {

template <typename Number>
void SetNumber(std::optional<Number>& target, std::string_view text) {
  target = ParseValue<Number>(text);
}

template <typename Number>
void SetNumbers(std::vector<Number>& target, std::string_view text) {
  for (const std::string_view part : Split(text, ',')) target.push_back(ParseValue<Number>(Trimmed(part)));
}

void AppendWords(std::vector<std::string>& words, std::string_view text) {
  for (const std::string_view part : Split(text, ',')) words.emplace_back(Trimmed(part));
}

template <typename Enum>
void SetChoice(std::optional<Enum>& target, std::string_view text, std::span<const std::string_view> choices) {
  target = static_cast<Enum>(ParseChoice(text, choices));
}

constexpr auto kPresetNames = std::span(kNormalizationNames).first(kNormalizationPresets);

constexpr Flag<PipelineOptions> kInputFlags[] = {
    {{"--batch", "N", "Pictures, rows or windows in each inference (default: 1, or 16384 rows)"},
     [](auto& options, auto text) {
       options.batch = ParseValue<int64_t>(text);
       Require(options.batch > 0, "it must be at least 1");
     }},
    {{"--no-recipe", "", "Ignore the flags and labels that the model carries, and the files beside it"},
     [](auto& options, auto text) { options.use_stored_recipe = !ParseSwitch(text); }},
};

constexpr Flag<PipelineOptions> kPictureFlags[] = {
    {{"--normalize", "", "The pixel values that the model was trained on", kPresetNames},
     [](auto& options, auto text) { SetChoice(options.recipe.picture.normalization, text, kPresetNames); }},
    {{"--mean", "A[,B,C]", "Subtract this from each channel"},
     [](auto& options, auto text) { SetNumbers(options.recipe.picture.mean, text); }},
    {{"--std", "A[,B,C]", "Then divide by this"},
     [](auto& options, auto text) { SetNumbers(options.recipe.picture.deviation, text); }},
    {{.name = "--bgr", .form = "", .description = "Order the channels blue, green, red, or not", .opposite = "--rgb"},
     [](auto& options, auto text) { options.recipe.picture.bgr = ParseSwitch(text); }},
    {{"--fit", "", "How a picture gets the model's size (default: stretch)", kFitNames},
     [](auto& options, auto text) { SetChoice(options.recipe.picture.fit, text, kFitNames); }},
    {{"--crop-share", "SHARE", "Keep only this central share, such as 0.875"},
     [](auto& options, auto text) { SetNumber(options.recipe.picture.crop_share, text); }},
    {{"--filter", "", "How it is resized (default: bilinear)", kFilterNames},
     [](auto& options, auto text) { SetChoice(options.recipe.picture.filter, text, kFilterNames); }},
    {{"--crop", "LEFT,TOP,RIGHT,BOTTOM", "Use only this part of each picture"},
     [](auto& options, auto text) { SetNumbers(options.recipe.picture.crop, text); }},
};

constexpr Flag<PipelineOptions> kSoundFlags[] = {
    {{"--rate", "HZ", "Resample sound to this rate"},
     [](auto& options, auto text) { SetNumber(options.recipe.rate, text); }},
    {{"--window", "N", "Samples or rows in each inference (default: what the model fixes, or all)"},
     [](auto& options, auto text) { SetNumber(options.recipe.window, text); }},
    {{"--hop", "N", "Samples or rows from one window to the next (default: the window)"},
     [](auto& options, auto text) { SetNumber(options.recipe.hop, text); }},
    {{.name = "--state",
      .form = "OUTPUT=INPUT",
      .description = "Feed an output back, starting from zeros",
      .repeats = true},
     [](auto& options, auto text) { options.recipe.state.emplace_back(text); }},
    {{"--raw", "FORMAT", "What a stream without a header holds, such as yuv420:640x480 or s16le:16000"},
     [](auto& options, auto text) { options.raw = ParseRawFormat(text); }},
    {{.name = "--columns",
      .form = "A,B,C",
      .description = "A table's columns to use, by name, number or range (2-5)",
      .repeats = true},
     [](auto& options, auto text) { AppendWords(options.recipe.columns, text); }},
};

constexpr Flag<PipelineOptions> kAnswerFlags[] = {
    {{"--labels", "FILE", "Class names: lines, a synset list or JSON"},
     [](auto& options, auto text) { options.labels_file = text; }},
    {{"--top", "K", "Show the K highest scores (default with --labels: 5), or at most K boxes"},
     [](auto& options, auto text) { SetNumber(options.recipe.top, text); }},
    {{"--probabilities", "", "Show a classifier's scores as probabilities"},
     [](auto& options, auto text) {
       if (ParseSwitch(text)) options.recipe.probabilities = true;
     }},
    {{.name = "--classes",
      .form = "A,B,C",
      .description = "Answer only with these classes, by name or number",
      .repeats = true},
     [](auto& options, auto text) { AppendWords(options.recipe.classes, text); }},
    {{"--decode", "", "Read the outputs as boxes, text, a mask or depths; boxes finds the layout itself",
      kDecodingNames},
     [](auto& options, auto text) { SetChoice(options.recipe.decode, text, kDecodingNames); }},
    {{"--threshold", "P", "The least probability that counts (default: what is usual for the layout)"},
     [](auto& options, auto text) { SetNumber(options.recipe.threshold, text); }},
    {{"--iou", "SHARE", "The most that two boxes of a class may overlap (default: 0.45)"},
     [](auto& options, auto text) { SetNumber(options.recipe.iou, text); }},
};

constexpr Flag<PipelineOptions> kStreamFlags[] = {
    {{.name = "--latest",
      .form = "",
      .description = "Answer only the newest frame (default: for a camera, but not for a pipe)",
      .opposite = "--no-latest"},
     [](auto& options, auto text) { options.latest = ParseSwitch(text); }},
    {{"--changes", "", "Answer only when the set of answers changes"},
     [](auto& options, auto text) { options.only_changes = ParseSwitch(text); }},
    {{"--hold", "SECONDS", "How long a change must last to count (default: 0.3)"},
     [](auto& options, auto text) {
       options.hold = ParseValue<double>(text);
       Require(options.hold >= 0, "it must be a number of seconds");
     }},
};

class WordReader {
 public:
  explicit WordReader(std::span<const std::string_view> words) : words_(words) {}

  bool is_done() const { return words_.empty(); }
  std::string_view next() const { return words_.front(); }
  std::string_view Take() { return std::exchange(words_, words_.subspan(1)).front(); }

  // Takes the next flag, with its value, if one of the tables has it.
  template <typename Options>
  bool Apply(std::initializer_list<Flags<Options>> tables, Options& options) {
    const std::string_view name = next().substr(0, next().find('='));
    for (const Flags<Options> table : tables) {
      for (const auto& [syntax, set] : table) {
        if (name != syntax.name && (syntax.opposite == nullptr || name != syntax.opposite)) continue;
        const std::string_view text = TakeValue(name, syntax);
        const auto store = set;
        InContext([&] { return fmt::format("{} {}", name, text); }, [&] { store(options, text); });
        return true;
      }
    }
    return false;
  }

 private:
  std::string_view TakeValue(std::string_view name, const FlagSyntax& syntax) {
    Require(syntax.repeats || seen_.insert(syntax.name).second, "{} takes one value, but is given several", name);
    const std::string_view word = Take();
    const bool has_value = word.size() > name.size();
    const std::string_view value = has_value ? word.substr(name.size() + 1) : "true";
    if (name != syntax.name)
      return InContext([&] { return word; }, [&] { return ParseSwitch(value); }) ? "false" : "true";
    if (has_value || syntax.is_switch()) return value;
    Require(!is_done(), "{} needs a value", name);
    return Take();
  }

  std::span<const std::string_view> words_;
  std::set<std::string_view> seen_;
};

}  // namespace

Flags<PipelineOptions> InputFlags() { return kInputFlags; }
Flags<PipelineOptions> PictureFlags() { return kPictureFlags; }
Flags<PipelineOptions> SoundFlags() { return kSoundFlags; }
Flags<PipelineOptions> AnswerFlags() { return kAnswerFlags; }
Flags<PipelineOptions> StreamFlags() { return kStreamFlags; }

void ParseFlags(std::span<const std::string_view> words, SessionArguments& session, PipelineOptions& pipeline) {
  try {
    for (WordReader reader(words); !reader.is_done();) {
      if (!reader.next().starts_with("--")) {
        pipeline.inputs.emplace_back(reader.Take());
      } else if (!reader.Apply({ExecutionFlags(), DimensionFlags(), KernelFlags()}, session) &&
                 !reader.Apply({InputFlags(), PictureFlags(), SoundFlags(), AnswerFlags(), StreamFlags()}, pipeline)) {
        Fail("there is no flag {}; a pipeline takes those of 'edgeinfer run --help' that neither print nor save",
             reader.next().substr(0, reader.next().find('=')));
      }
    }
    CheckRecipe(pipeline.recipe);
    pipeline.timeout = session.timeout;
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

}  // namespace edgeinfer
