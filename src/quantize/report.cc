#include <cmath>

#include "quantize/quantization.h"

namespace edgeinfer {

std::string Describe(const Accuracy& accuracy, AnswerKind kind) {
  constexpr const char* kAgreements[] = {"of the top answers are the same", "of the boxes match",
                                         "of the masks overlap", "of the texts are the same",
                                         "of the integers are the same"};
  const std::string noise = fmt::format("the noise is {:.2g}", accuracy.noise());
  if (!accuracy.agreement()) return fmt::format("{} ({:.0f} dB)", noise, -20 * std::log10(accuracy.noise()));
  return fmt::format("{:.1f}% {}, and {}", 100 * *accuracy.agreement(), kAgreements[static_cast<size_t>(kind)], noise);
}

Json ReportAsJson(const QuantizationReport& report) {
  constexpr const char* kKinds[] = {"scores", "boxes", "mask", "text", "numbers"};
  const Json layers = Json::Array(report.layers.size(), [&](size_t k) {
    const auto& [name, format, weights, sensitivity] = report.layers[k];
    return Json::Object({{"name", name},
                         {"format", format},
                         {"weights", weights},
                         {"noise_of_weights", sensitivity ? Json(sensitivity->weights_only) : Json()},
                         {"noise_in_integers", sensitivity ? Json(sensitivity->integer) : Json()}});
  });
  const bool is_judged = report.held_back_samples > 0;
  return Json::Object({{"bytes_before", report.bytes_before},
                       {"bytes_after", report.bytes_after},
                       {"ms_before", report.milliseconds_before},
                       {"ms_after", report.milliseconds_after},
                       {"calibration_samples", report.calibration_samples},
                       {"held_back_samples", report.held_back_samples},
                       {"answers", kKinds[static_cast<size_t>(report.kind)]},
                       {"goal", is_judged ? Json(report.goal) : Json()},
                       {"agreement", is_judged ? Json(report.accuracy->agreement()) : Json()},
                       {"noise", is_judged ? Json(report.accuracy->noise()) : Json()},
                       {"layers", layers}});
}

}  // namespace edgeinfer
