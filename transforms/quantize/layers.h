// The weights that can be quantized.
#pragma once

#include "graph/model.h"

namespace edgeinfer {

// A float32 constant, with the nodes that read it as weights. Each entry along `output_axis` is a channel, and gets a
// scale of its own.
struct Layer {
  const Tensor& tensor() const { return *weights->constant(); }
  int64_t channels() const { return tensor().dim(output_axis); }
  // The weights of one channel.
  int64_t depth() const { return tensor().count() / channels(); }
  // Where a channel's i-th weight lies in the tensor.
  int64_t IndexOf(int64_t channel, int64_t i) const { return (i / inner * channels() + channel) * inner + i % inner; }

  // These need `node`. A channel's weights are `taps` for each of the inputs of its group.
  int64_t InputOf(int64_t channel, int64_t i) const {
    return channel / (channels() / groups) * (depth() / taps) + i / taps;
  }
  int64_t inputs() const { return groups * depth() / taps; }
  bool is_conv() const { return node->Is("Conv"); }
  bool is_depthwise() const { return groups > 1 && depth() == taps; }
  // Null, or one value per channel.
  const Tensor* bias() const { return node->constant_input(2); }

  std::string name;
  Value* weights;
  size_t output_axis;
  int64_t inner = 1;      // The product of the sizes after that axis.
  bool is_table = false;  // A Gather reads it.
  // The only reader, if that is a Conv, a plain Gemm or a MatMul of the top graph. Only such a layer can run in
  // integers.
  Node* node = nullptr;
  int64_t groups = 1;
  int64_t taps = 1;
};

// In running order. They last until a constant is replaced.
std::vector<Layer> FindLayers(Graph& graph);

// Exporters store a language model's output layer as a second, transposed copy of its embeddings. This leaves one.
void TieCopiedTables(Model& model);

}  // namespace edgeinfer
