#include "support/models.h"

#include <cstdlib>
#include <fstream>

#include "base/text.h"
#include "onnx/writer.h"
#include "support/scoped.h"

namespace edgeinfer {
namespace {

std::string KernelsUsedBy(const Session& session) {
  std::vector<std::string> kernels;
  for (const ProfileEntry& entry : session.Profile()) {
    if (entry.kernel != "view") kernels.push_back(entry.kernel);
  }
  return Join(kernels, " ");
}

}  // namespace

ModelSource SourceOf(std::string_view text) {
  Model model = ParseModel(text);
  std::string bytes = SerializeModel(model);
  // For scripts/fuzz.sh, which starts from the models of the tests.
  if (const char* folder = std::getenv("EDGEINFER_KEEP_MODELS"))
    std::ofstream(fmt::format("{}/{:x}.onnx", folder, std::hash<std::string>()(bytes)), std::ios::binary) << bytes;
  return ModelSource::FromBytes(std::move(bytes));
}

SessionOptions AtLevel(uint32_t level, int threads) {
  ei_transform_config config = TransformConfig().fields();
  config.level = level;
  return {TransformConfig(config), threads};
}

std::vector<Tensor> InputsFor(const Session& session, int64_t free_size) {
  std::vector<Tensor> inputs;
  for (const InputInfo& input : session.inputs()) {
    Shape shape;
    for (const DeclaredDim& dim : input.shape.value()) shape.push_back(dim.size.value_or(free_size));
    inputs.push_back(input.has_default ? Tensor()
                                       : RandomTensor(input.dtype, shape, static_cast<unsigned>(inputs.size())));
  }
  return inputs;
}

testing::AssertionResult SameOutputs(Session& actual, Session& judge, const std::vector<Tensor>& inputs,
                                     const Tolerance& tolerance) {
  const auto got = actual.Run(inputs);
  const auto want = judge.Run(inputs);
  if (got.size() != want.size()) return testing::AssertionFailure() << "the number of outputs differs";
  for (size_t k = 0; k < want.size(); ++k) {
    if (const auto mismatch = FindMismatch(*got[k], *want[k], tolerance))
      return testing::AssertionFailure() << "output " << k << ": " << *mismatch;
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult FastMatchesReference(const std::string& text, std::string_view kernel,
                                              const Tolerance& tolerance) {
  const ModelSource source = SourceOf(text);
  Session reference(source, AtLevel(EI_LEVEL_NONE));
  const bool has_free_sizes = InputsFor(reference, 1)[0].shape() != InputsFor(reference, 2)[0].shape();
  for (const Loops& loops : UsableLoops()) {
    const ScopedLoops scope(loops);
    Session fast(source, AtLevel(EI_LEVEL_ALL, &loops == &UsableLoops().back() ? 3 : 1));
    fast.StartProfiling();
    for (const int64_t size : has_free_sizes ? std::vector<int64_t>{7, 10, 5, 7} : std::vector<int64_t>{0}) {
      testing::AssertionResult same = SameOutputs(fast, reference, InputsFor(fast, size), tolerance);
      if (!same) return same << " with " << loops.instruction_set << " and free size " << size << " in " << text;
    }
    const std::string used = KernelsUsedBy(fast);
    if (used.find(kernel) == std::string::npos || used.find("reference") != std::string::npos) {
      return testing::AssertionFailure() << "the kernels were: " << used << " in " << text;
    }
  }
  return testing::AssertionSuccess();
}

std::string KernelsOf(const std::string& text) {
  Session session(SourceOf(text), AtLevel(EI_LEVEL_ALL));
  session.StartProfiling();
  session.Run(InputsFor(session));
  return KernelsUsedBy(session);
}

std::vector<double> Evaluated(const std::string& text) {
  Session session(SourceOf(text), AtLevel(EI_LEVEL_NONE));
  const Tensor& result = *session.Run({})[0];
  std::vector<double> values;
  for (int64_t i = 0; i < result.count(); ++i) values.push_back(result.Real(i));
  return values;
}

testing::AssertionResult FailsWith(const std::function<void()>& action, std::string_view fragment) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(fragment) != std::string_view::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "it failed with: " << error.what();
  }
  return testing::AssertionFailure() << "it did not fail";
}

testing::AssertionResult RunFailsWith(const std::string& text, std::string_view fragment) {
  const ModelSource source = SourceOf(text);
  for (const uint32_t level : {EI_LEVEL_NONE, EI_LEVEL_ALL}) {
    const auto run = [&] {
      Session session(source, AtLevel(level));
      session.Run(InputsFor(session));
    };
    if (testing::AssertionResult result = FailsWith(run, fragment); !result)
      return result << " at level " << level << " in " << text;
  }
  return testing::AssertionSuccess();
}

}  // namespace edgeinfer
