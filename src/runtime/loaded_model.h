#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "base/tensor.h"
#include "graph/value_info.h"
#include "lowering/kernel_options.h"
#include "onnx/model_source.h"
#include "transforms/config.h"

namespace edgeinfer {

struct Diagnosis;
struct Model;
struct Program;

struct InputInfo : ValueInfo {
  bool has_default = false;  // It is also an initializer.
};

struct OutputInfo : ValueInfo {
  // For the list of maps that a ZipMap makes, which comes as a matrix: the key of each column.
  std::vector<std::string> keys;
  bool keys_are_integers = false;
  // By inference, which knows the types that the file leaves out.
  DType inferred_dtype = DType::kUndefined;
  bool holds_probabilities = false;  // A Softmax or a Sigmoid makes it.
};

// Fails unless `tensor` has the type and the fixed sizes of the input. A scalar input takes any tensor of one
// element. Session::Run() checks this too.
void CheckInput(const InputInfo& info, const Tensor& tensor);

// A model's interface and packed weights, which any number of sessions on any threads may share.
class LoadedModel {
 public:
  // Errors name the model's file.
  LoadedModel(ModelSource source, const TransformConfig& config, const KernelOptions& kernels);
  // From a graph in memory, whose nodes are in running order. Errors name `origin`, which is never read.
  LoadedModel(Model model, const TransformConfig& config, const KernelOptions& kernels,
              ModelSource origin = ModelSource::FromBytes(""));

  const ModelSource& source() const { return source_; }
  // The model's file, and its external data.
  std::vector<ModelFile> files() const { return source_.files(); }
  // In graph order, with overridden dimensions fixed.
  const std::vector<InputInfo>& inputs() const { return inputs_; }
  const std::vector<OutputInfo>& outputs() const { return outputs_; }
  const std::vector<std::pair<std::string, std::string>>& metadata() const { return metadata_; }
  // See ModelProperties().
  const std::map<std::string, std::string, std::less<>>& properties() const { return properties_; }

  // The program that takes the inputs marked in `given`, and has the defaults of the others as constants. The one
  // with every default is always ready. Another is built on demand, and lives while a session holds it.
  std::shared_ptr<const Program> ProgramFor(const std::vector<bool>& given) const;
  const std::vector<bool>& required_inputs() const { return required_; }

 private:
  Model Runnable(Model model, const Diagnosis& diagnosis) const;
  Model Read() const;
  void Adopt(Model model, bool can_read_again);
  void Describe(const Model& model);
  std::shared_ptr<const Program> Build(Model model, const std::vector<bool>& given) const;

  ModelSource source_;
  TransformConfig config_;
  KernelOptions kernels_;
  std::vector<InputInfo> inputs_;
  std::vector<OutputInfo> outputs_;
  std::vector<std::pair<std::string, std::string>> metadata_;
  std::map<std::string, std::string, std::less<>> properties_;
  std::vector<bool> required_;
  std::shared_ptr<const Program> usual_;
  // The graph before its defaults became constants, from which the other programs are built.
  std::shared_ptr<const Model> original_;

  mutable std::mutex overriding_mutex_;
  mutable std::map<std::vector<bool>, std::weak_ptr<const Program>> overriding_;
};

}  // namespace edgeinfer
