#include <algorithm>
#include <filesystem>

#include "base/compare.h"
#include "base/json.h"
#include "cli/options.h"
#include "cli/output/console.h"
#include "cli/system/interruption.h"
#include "onnx/reader.h"
#include "runtime/input_binding.h"

namespace edgeinfer {
namespace {

namespace fs = std::filesystem;

constexpr const char* kModelFile = "model.onnx";
constexpr std::string_view kDataSetPrefix = "test_data_set_";
constexpr double kTwoBfloat16Steps = 0x1p-6;  // The least relative tolerance that ONNX's own runner gives that type.

// By name, with test_data_set_2 before test_data_set_10.
std::vector<fs::path> Subfolders(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.is_directory() && entry.path().filename().string().starts_with(prefix)) found.push_back(entry.path());
  }
  const auto key = [&](const fs::path& path) {
    return std::pair(prefix.empty() ? 0 : path.native().size(), path.native());
  };
  std::sort(found.begin(), found.end(), [&](const fs::path& a, const fs::path& b) { return key(a) < key(b); });
  return found;
}

void FindCases(const fs::path& folder, int depth, std::vector<fs::path>& cases) {
  constexpr int kDeepest = 4;
  if (fs::exists(folder / kModelFile) || !Subfolders(folder, kDataSetPrefix).empty()) return cases.push_back(folder);
  if (depth == kDeepest) return;
  for (const fs::path& subfolder : Subfolders(folder, "")) FindCases(subfolder, depth + 1, cases);
}

// The default is that of ONNX's own tests.
Tolerance ReadTolerance(const fs::path& path) {
  Tolerance tolerance{.relative = 1e-3, .absolute = 1e-7};
  if (!fs::exists(path)) return tolerance;
  const JsonValue data =
      InContext([&] { return path.string(); }, [&] { return ParseJson(AsText(FileBytes(path).bytes())); });
  Require(data.kind == JsonValue::kObject, "{}: it is not a JSON object", path.string());
  for (const auto& [key, bound] : {std::pair("rtol", &tolerance.relative), {"atol", &tolerance.absolute}}) {
    if (const JsonValue* value = data.Find(key)) *bound = std::strtod(value->text.c_str(), nullptr);
  }
  return tolerance;
}

// `declared` says which files hold a sequence or an optional.
std::vector<NamedTensor> ReadNumbered(const fs::path& folder, const char* stem, std::vector<ValueInfo> declared) {
  std::vector<NamedTensor> tensors;
  for (fs::path path; fs::exists(path = folder / fmt::format("{}_{}.pb", stem, tensors.size()));) {
    const ModelSource file = ModelSource::FromFile(path);
    if (declared.size() == tensors.size()) declared.emplace_back();
    tensors.push_back(InContext([&] { return path.filename().string(); },
                                [&] { return ReadValueProto(file, declared[tensors.size()]); }));
  }
  return tensors;
}

void RunDataSet(Session& session, const fs::path& folder, const Tolerance& tolerance, const Options& options) {
  std::vector<ValueInfo> required;
  for (const InputInfo& input : session.inputs()) {
    if (!input.has_default) required.push_back(input);
  }
  const std::vector<Tensor> inputs = BindTensors(session.inputs(), ReadNumbered(folder, "input", required));
  const std::vector<NamedTensor> expected =
      ReadNumbered(folder, "output", {session.outputs().begin(), session.outputs().end()});
  const std::span<const Tensor* const> results = options.bounds.Run(session, inputs);
  Require(expected.size() == results.size(), "the model has {} outputs, but there are {} output_N.pb files",
          results.size(), expected.size());
  for (size_t k = 0; k < results.size(); ++k) {
    Tolerance allowed = tolerance;
    if (results[k]->dtype() == DType::kBfloat16) allowed.relative = std::max(allowed.relative, kTwoBfloat16Steps);
    if (const auto mismatch = FindMismatch(*results[k], expected[k].tensor, allowed))
      Fail("output '{}': {}", session.outputs()[k].name, *mismatch);
  }
}

// The data sets run in order on one session, so that anything kept from one run meets the next one's shapes.
void RunCase(const fs::path& folder, const Options& options) {
  const Tolerance tolerance = ReadTolerance(folder / "data.json");
  Session session(ModelSource::FromFile(folder / kModelFile), options.session);
  const std::vector<fs::path> data_sets = Subfolders(folder, kDataSetPrefix);
  Require(!data_sets.empty(), "it has no {}N folder", kDataSetPrefix);
  for (const fs::path& data_set : data_sets) {
    InContext([&] { return data_set.filename().string(); }, [&] { RunDataSet(session, data_set, tolerance, options); });
  }
}

}  // namespace

int TestCommand(const Options& options) {
  std::vector<fs::path> cases;
  for (const std::string& folder : options.folders) {
    Require(fs::is_directory(folder), "{}: there is no such folder", folder);
    const size_t before = cases.size();
    FindCases(folder, 0, cases);
    Require(cases.size() > before, "{}: it holds no test case; one is a folder with {} and {}0", folder, kModelFile,
            kDataSetPrefix);
  }
  size_t failed = 0;
  for (const fs::path& folder : cases) {
    try {
      RunCase(folder, options);
      Print("PASS {}", folder.string());
    } catch (const std::exception& error) {
      Print("FAIL {}: {}", folder.string(), error.what());
      ++failed;
    }
  }
  Print("{} passed, {} failed", cases.size() - failed, failed);
  return failed == 0 ? kExitSuccess : kExitFailure;
}

}  // namespace edgeinfer
