// Which of the command line's INPUT arguments goes to which input of a model.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "pipeline/options.h"
#include "runtime/input_binding.h"

namespace edgeinfer {

struct FileArgument {
  std::vector<size_t> inputs;  // Several take the columns of a table.
  std::vector<std::string> paths;
  bool is_series = false;  // Several files, or a folder's, which take turns.
  bool in_memory = false;  // The path is only its name in messages.
};

struct Arguments {
  std::vector<Tensor> tensors;  // Per input: from a number, or a .npz or .pb file.
  std::vector<FileArgument> files;
};

// `stored_numbers` are NAME=NUMBER, for the inputs that `texts` do not name. Inputs that are `optional` are filled only
// by name. Fails if another is left without a value. `name_in_memory` is empty unless a program passes an input.
Arguments BindArguments(const Session& session, const PipelineOptions& options,
                        std::span<const std::string> stored_numbers, const std::vector<bool>& optional,
                        const std::string& name_in_memory);

}  // namespace edgeinfer
