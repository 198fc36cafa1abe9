#include <algorithm>
#include <map>

#include "base/usage_error.h"
#include "cli/edition.h"
#include "cli/flags/parsing.h"
#include "cli/output/console.h"
#include "cli/system/input_files.h"
#include "cli/system/interruption.h"
#include "quantize/quantization.h"

namespace edgeinfer {
namespace {

constexpr size_t kShownLayers = 8;
constexpr std::array<std::string_view, 3> kWeightFormatNames = {"int8", "int4", "float16"};

std::string DescribeSensitiveLayers(std::vector<LayerReport> layers) {
  const auto worst = [](const LayerReport& layer) {
    return std::max(layer.sensitivity->weights_only, layer.sensitivity->integer.value_or(0));
  };
  std::ranges::stable_sort(layers, std::greater(), worst);
  std::vector<std::vector<std::string>> rows = {
      {"most sensitive layers", "noise of weights", "in integers", "saved as"}};
  for (const auto& [name, format, weights, sensitivity] :
       std::span(layers).first(std::min(layers.size(), kShownLayers)))
    rows.push_back({name, fmt::format("{:.4f}", sensitivity->weights_only),
                    sensitivity->integer ? fmt::format("{:.4f}", *sensitivity->integer) : "", format});
  return "\n" + FormatTable(rows, "lrrl");
}

std::string DescribeReport(const QuantizationReport& report) {
  const auto ratio = [](double after, double before) { return fmt::format("{:.2f}", after / before); };
  std::vector<std::vector<std::string>> rows = {
      {"", "before", "after", "ratio"},
      {"size", FormatBytes(report.bytes_before), FormatBytes(report.bytes_after),
       ratio(static_cast<double>(report.bytes_after), static_cast<double>(report.bytes_before))}};
  if (report.milliseconds_after) {
    rows.push_back({"time here", fmt::format("{:.3g} ms", *report.milliseconds_before),
                    fmt::format("{:.3g} ms", *report.milliseconds_after),
                    ratio(*report.milliseconds_after, *report.milliseconds_before)});
  }
  std::map<std::string, int> counts;
  for (const LayerReport& layer : report.layers) ++counts[layer.format];
  std::vector<std::string> formats;
  formats.reserve(counts.size());
  for (const auto& [format, count] : counts) formats.push_back(fmt::format("{} {}", count, format));
  const std::string text = FormatTable(rows, "lrrr") + fmt::format("\nlayers: {}\n", Join(formats, ", "));
  if (report.held_back_samples == 0)
    return text + fmt::format("accuracy: not checked; give DATA for that{}\n",
                              report.accuracy
                                  ? fmt::format(". On one seeded input, the noise is {:.2g}", report.accuracy->noise())
                                  : "");
  return text +
         fmt::format("accuracy: on the {} samples that were held back, {}\n", report.held_back_samples,
                     Describe(*report.accuracy, report.kind)) +
         DescribeSensitiveLayers(report.layers);
}

}  // namespace

void AddQuantizeFlags(CLI::App& app, Options& command) {
  app.add_option("DATA", command.inputs, "Samples, as the INPUT of run; without any, only the weights are quantized");
  app.add_option("-o,--output", command.output, "Where to save it")->type_name("FILE")->required();
  AddParsed(app, "--goal", "SHARE", "The share of the answers to keep (default: 0.9)",
            [&command](const std::string& text) {
              command.quantize.goal = ParseValue<double>(text);
              Require(command.quantize.goal > 0 && command.quantize.goal <= 1,
                      "it must be a share between 0 and 1, such as 0.95");
            });
  AddParsed(app, "--weights", Join(kWeightFormatNames, "|"), "Quantize only the weights, to this format",
            [&command](const std::string& text) {
              command.quantize.weights =
                  EI_QUANTIZE_WEIGHTS_INT8 + static_cast<uint32_t>(ParseChoice(text, kWeightFormatNames));
            });
  AddInputFlags(app, command);
  AddAnswerFlags(app, command);
}

int QuantizeCommand(const Options& options) {
  if (options.inputs.empty() && options.quantize.goal > 0)
    throw UsageError("--goal needs DATA to be checked on; give some, or leave it out");
  RequireNotAnInput(options.output, options);
  ei_quantize_config config = options.quantize;
  config.threads = static_cast<uint32_t>(options.session.threads);
  const CtrlCScope ctrl_c;
  const QuantizationReport report = QuantizeModel(
      ModelSource::FromFile(options.model), config, options.session.transform, *options.pipeline, options.output,
      [](std::string_view stage, size_t done, size_t total) { ShowProgress(done, total, stage); });
  Note("saved {}", options.output);
  options.json ? Print("{}", ReportAsJson(report).text()) : PrintToStdout(DescribeReport(report));
  return kExitSuccess;
}

}  // namespace edgeinfer
