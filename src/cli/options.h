#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "edgeinfer/quantize.h"
#include "runtime/run_bounds.h"

namespace edgeinfer {

struct PipelineOptions;
struct TrainOptions;

inline constexpr int kExitSuccess = 0;
inline constexpr int kExitFailure = 1;  // A bad model, input or result.
inline constexpr int kExitUsage = 2;

// The command line. Each command reads the part that applies to it.
struct Options {
  int (*command)(const Options&) = nullptr;
  std::string model;
  std::vector<std::string> folders;
  SessionOptions session;
  RunBounds bounds;
  std::vector<std::string> inputs;            // FILE, NAME=FILE or NAME=NUMBER.
  std::shared_ptr<PipelineOptions> pipeline;  // Null in the minimal build.
  std::shared_ptr<TrainOptions> train;        // Likewise.
  int64_t max_memory = 0;                     // In bytes; 0 for what the machine has.

  std::string output;
  bool append = false;
  bool json = false;
  bool profile = false;
  bool list_kernels = false;

  int runs = 50;
  int warmup = 5;
  std::optional<int> prompt_tokens;

  std::string save_optimized;
  bool verify = true;
  std::optional<double> tolerance;
  bool explain = false;
  bool list_passes = false;

  ei_quantize_config quantize{sizeof quantize, EI_QUANTIZE_CONFIG_VERSION};
};

// Returns nullopt, with `exit_status` set, after printing help or a usage error.
std::optional<Options> ParseCommandLine(int argc, char** argv, int& exit_status);

int RunCommand(const Options& options);
int BenchCommand(const Options& options);
int OptimizeCommand(const Options& options);
int TrainCommand(const Options& options);
int TestCommand(const Options& options);
int CheckCommand(const Options& options);
int InspectCommand(const Options& options);
int DoctorCommand(const Options& options);
int QuantizeCommand(const Options& options);

}  // namespace edgeinfer
