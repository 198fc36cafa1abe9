#include "ops/math/matmul.h"

#include "ops/table.h"

namespace edgeinfer {
namespace {

struct Line {
  const Tensor& tensor;
  int64_t first;
  int64_t step;
};

double RealDot(const Line& a, const Line& b, int64_t length) {
  const Reals x(a.tensor);
  const Reals y(b.tensor);
  double sum = 0;
  for (int64_t k = 0; k < length; ++k) sum += x[a.first + k * a.step] * y[b.first + k * b.step];
  return sum;
}

int64_t IntegerDot(const Line& a, const Line& b, int64_t length) {
  int64_t sum = 0;
  for (int64_t k = 0; k < length; ++k) {
    sum = WrappingAdd(sum, WrappingMul(a.tensor.Integer(a.first + k * a.step), b.tensor.Integer(b.first + k * b.step)));
  }
  return sum;
}

constexpr OpSpec kMatMulRows[] = {
    {"Gemm", 6, "TTt>T", kNumbers, Parse<Gemm>, kAnyRank},
    {"MatMul", 1, "TT>T", kNumbers, Parse<MatMul>},
    {"edgeinfer.Linear", 1, "TTT>T", kFloats, Parse<MatMul>},
};

}  // namespace

Dims MatMulShape(const Dims& a, const Dims& b) {
  Require(!a.empty() && !b.empty(), "a scalar cannot be a factor of a matrix product");
  Require(!a.back().DiffersFrom(b[b.size() > 1 ? b.size() - 2 : 0]), "cannot multiply {} by {}: the inner sizes differ",
          a, b);
  Dims shape = Broadcast({a.begin(), a.end() - (a.size() > 1 ? 2 : 1)}, {b.begin(), b.end() - (b.size() > 1 ? 2 : 1)});
  if (a.size() > 1) shape.push_back(a[a.size() - 2]);
  if (b.size() > 1) shape.push_back(b.back());
  return shape;
}

void MatMul::Infer(const Operands& in, Results out) const { out[0].shape = MatMulShape(in[0].shape(), in[1].shape()); }

void MatMul::Run(Inputs in, Outputs out) const {
  const int64_t depth = in[0].shape().back();
  const int64_t columns = in[1].rank() > 1 ? in[1].shape().back() : 1;
  ForEachDot(in[0].shape(), in[1].shape(), [&](int64_t i, int64_t a_first, int64_t b_first) {
    const Line a{in[0], a_first, 1};
    const Line b{in[1], b_first, columns};
    if (!IsFloat(out[0].dtype())) return out[0].SetInteger(i, IntegerDot(a, b, depth));
    out[0].SetReal(i, RealDot(a, b, depth) + (in.has(2) ? in[2].Real(i % columns) : 0));
  });
}

Gemm::Gemm(NodeView& node)
    : alpha(node.Float("alpha", 1.0F)),
      beta(node.Float("beta", 1.0F)),
      transpose_a(node.Flag("transA")),
      transpose_b(node.Flag("transB")),
      takes_any_rank(node.opset() >= 29) {
  node.Ignore({"broadcast"});
}

void Gemm::Infer(const Operands& in, Results out) const {
  in.RequireRank(0, "A", takes_any_rank ? 1 : 2, takes_any_rank ? kMaxRank : 2);
  in.RequireRank(1, "B", 2, 2);
  if (takes_any_rank && !in[0].type.shape) return;
  Dims a = in[0].type.shape.value_or(Dims(2));
  Dims b = in[1].type.shape.value_or(Dims(2));
  if (transpose_a && a.size() > 1) std::swap(a[a.size() - 2], a.back());
  if (transpose_b) std::swap(b[0], b[1]);
  in.RequireBroadcastsTo(2, "C", out[0].shape.emplace(MatMulShape(a, b)));
}

void Gemm::Run(Inputs in, Outputs out) const {
  const int64_t depth = in[1].dim(transpose_b ? 1 : 0);
  const int64_t columns = out[0].shape().back();
  const int64_t step = transpose_a && in[0].rank() > 1 ? in[0].shape().back() : 1;
  const BroadcastIndex in_c(in.has(2) ? in[2].shape() : Shape(), out[0].rank());
  ForEachIndex(out[0].shape(), [&](const Shape& index, int64_t i) {
    const int64_t row = i / columns;
    const Line a{in[0], row / step * step * depth + row % step, step};
    const Line b = transpose_b ? Line{in[1], index.back() * depth, 1} : Line{in[1], index.back(), columns};
    const double addend = in.has(2) && beta != 0 ? beta * in[2].Real(in_c(index)) : 0;
    out[0].SetReal(i, alpha * RealDot(a, b, depth) + addend);
  });
}

OpGroup MatMulOps() { return kMatMulRows; }

}  // namespace edgeinfer
