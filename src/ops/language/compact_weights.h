// The operators that read weights in the form that their file has. Only edgeinfer makes them.
#pragma once

#include <memory>

#include "base/deferred_tensor.h"
#include "base/stored_matrix.h"
#include "ops/operator.h"

namespace edgeinfer {

// Its first four inputs are its data, and the parts of a StoredMatrix.
struct ReadsStoredMatrix : Operator {
  enum Input { kData, kCodes, kScales, kZeros };

  explicit ReadsStoredMatrix(NodeView& node) : format(MatrixFormat::FromInts(node.Ints("format"))) {}
  StoredMatrix MatrixOf(Inputs in) const;

  MatrixFormat format;

 protected:
  void CheckParameters(const Operands& in) const;
};

// y = x w + bias. For 8-bit x, it is (x - zero point) w factor + bias, in float32, from exact sums.
struct CompactMatMul : ReadsStoredMatrix {
  enum MoreInput { kBias = 4, kDataZero, kFactor };

  explicit CompactMatMul(NodeView& node) : ReadsStoredMatrix(node), may_round_data(node.Flag("may_round_data")) {}
  DType OutputType(size_t output, const Operands& in) const override;
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;
  void CheckWeights(const Operands& in) const;

  bool may_round_data;  // A kernel may round each block of x to int8.
};

// The rows of a table that the indices in kData name. Its kCodes have already been gathered, as bytes.
struct DequantizeRows : ReadsStoredMatrix {
  explicit DequantizeRows(NodeView& node) : ReadsStoredMatrix(node) {}
  DType OutputType(size_t output, const Operands& in) const override;
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;
};

// Stands for an initializer that the reader has left in its file.
struct Deferred : Operator {
  explicit Deferred(NodeView& node);
  DType OutputType(size_t output, const Operands& in) const override;
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  std::shared_ptr<const DeferredTensor> tensor;
};

// Gather from such a table. Its input is the indices.
struct ReadRows : Operator {
  explicit ReadRows(NodeView& node);
  DType OutputType(size_t output, const Operands& in) const override;
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  std::shared_ptr<const DeferredReader> table;
};

}  // namespace edgeinfer
