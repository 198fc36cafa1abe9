// What a caller asks of the pipeline. Each member is a flag of `edgeinfer run`, and errors name that flag.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "media/byte_stream.h"
#include "media/raw_format.h"
#include "pipeline/recipe/recipe.h"
#include "runtime/run_bounds.h"

namespace edgeinfer {

// Cancelling also stops a wait for a pipe, which throws StreamStopped.
struct PipelineOptions : RunBounds {
  std::vector<std::string> inputs;  // FILE, NAME=FILE or NAME=NUMBER.
  Recipe recipe;
  std::string labels_file;
  bool use_stored_recipe = true;
  bool stores_flags = false;   // They go into a saved model too, so they need not apply to these inputs.
  bool saves_sound = false;    // So --rate applies without a sound among the inputs.
  bool inputs_follow = false;  // A program puts one input after another.
  std::optional<RawFormat> raw;
  int64_t batch = 0;
  std::optional<bool> latest;  // Answer only the newest frame. A camera does by default.
  bool only_changes = false;
  std::optional<double> hold;  // In seconds: how long a change must last to count.

  // The pipeline prints nothing. It says here how it read an input, and which file of a series it passed over.
  std::function<void(const std::string&)> on_note;

  // `timeout` also bounds each pause of a stream.
  Patience patience() const {
    return {[this] { return cancelled(); }, timeout};
  }

  template <typename... Args>
  void Note(fmt::format_string<Args...> format, Args&&... args) const {
    if (on_note) on_note(fmt::vformat(format, fmt::make_format_args(args...)));
  }
};

}  // namespace edgeinfer
