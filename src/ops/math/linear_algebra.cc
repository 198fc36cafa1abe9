#include <algorithm>
#include <cctype>
#include <cmath>

#include "ops/element_walk.h"
#include "ops/math/einsum.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

constexpr std::string_view kEllipsis = "...";

// Replaces the ellipsis by the last `count` of `total` labels.
std::string SpellOutEllipsis(std::string term, size_t count, size_t total) {
  std::string labels;
  for (size_t i = total - count; i < total; ++i) labels += static_cast<char>('0' + i);
  const size_t at = term.find(kEllipsis);
  return at == std::string::npos ? term : term.replace(at, kEllipsis.size(), labels);
}

std::map<char, Dim> SizesOf(const Einsum::Labels& labels, const Operands& in) {
  std::map<char, Dim> sizes;
  for (size_t i = 0; i < in.size(); ++i) {
    for (size_t axis = 0; axis < in[i].rank(); ++axis) {
      Dim& size = sizes.try_emplace(labels.inputs[i][axis], 1).first->second;
      size = Broadcast({size}, {in[i].dim(axis)})[0];
    }
  }
  return sizes;
}

struct Det : Operator {
  explicit Det(NodeView& /*node*/) {}

  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(0, "the input", 2, kMaxRank);
    const Dims& shape = in[0].shape();
    Require(!shape.back().DiffersFrom(shape[shape.size() - 2]), "the matrices of {} are not square", shape);
    out[0].shape.emplace(shape.begin(), shape.end() - 2);
  }

  // Gaussian elimination with partial pivoting.
  void Run(Inputs in, Outputs out) const override {
    const size_t n = ToSize(in[0].shape().back());
    std::vector<double> m(n * n);
    for (int64_t item = 0, next = 0; item < out[0].count(); ++item) {
      for (double& element : m) element = in[0].Real(next++);
      double determinant = 1;
      for (size_t k = 0; k < n && determinant != 0; ++k) {
        size_t pivot = k;
        for (size_t row = k + 1; row < n; ++row)
          pivot = std::abs(m[row * n + k]) > std::abs(m[pivot * n + k]) ? row : pivot;
        if (pivot != k) std::swap_ranges(&m[k * n], &m[k * n] + n, &m[pivot * n]);
        determinant *= pivot != k ? -m[k * n + k] : m[k * n + k];
        for (size_t row = k + 1; row < n; ++row) {
          const double factor = m[row * n + k] / m[k * n + k];
          for (size_t column = k; column < n; ++column) m[row * n + column] -= factor * m[k * n + column];
        }
      }
      out[0].SetReal(item, determinant);
    }
  }
};

constexpr OpSpec kLinearAlgebraRows[] = {
    {"Det", 11, "T>T", kFloats, Parse<Det>},
    {"Einsum", 12, "T*>T", kNumbers, Parse<Einsum>},
};

}  // namespace

Einsum::Einsum(NodeView& node) {
  std::string equation = node.String("equation");
  std::erase(equation, ' ');
  const size_t arrow = std::min(equation.find("->"), equation.size());
  if (arrow < equation.size()) result = equation.substr(arrow + 2);
  for (size_t start = 0; start <= arrow; start += terms.back().size() + 1) {
    terms.push_back(equation.substr(start, std::min(equation.find(',', start), arrow) - start));
  }
  const auto is_valid = [](const std::string& term) {
    const std::string letters = SpellOutEllipsis(term, 0, 0);
    return std::all_of(letters.begin(), letters.end(), [](unsigned char letter) { return std::isalpha(letter) != 0; });
  };
  Require(terms.size() == node.input_count() && std::all_of(terms.begin(), terms.end(), is_valid) &&
              is_valid(result.value_or("")),
          "the equation '{}' is malformed, or is not for {} inputs", equation, node.input_count());
}

Einsum::Labels Einsum::LabelAxes(const Operands& in) const {
  std::vector<size_t> hidden;
  for (size_t i = 0; i < terms.size(); ++i) {
    const size_t named = SpellOutEllipsis(terms[i], 0, 0).size();
    Require(named == in[i].rank() || (named < in[i].rank() && named < terms[i].size()),
            "'{}' does not fit the shape {}", terms[i], in[i].shape());
    hidden.push_back(in[i].rank() - named);
  }
  const size_t total = *std::max_element(hidden.begin(), hidden.end());
  Labels labels;
  std::map<char, int> counts;
  for (size_t i = 0; i < terms.size(); ++i) {
    for (const char label : labels.inputs.emplace_back(SpellOutEllipsis(terms[i], hidden[i], total))) ++counts[label];
  }
  labels.output = SpellOutEllipsis(result.value_or(std::string(kEllipsis)), total, total);
  for (const auto& [label, count] : counts) {
    if (!result && count == 1 && label >= 'A') labels.output += label;
  }
  for (const char label : labels.output)
    Require(counts.erase(label) == 1, "the output label '{}' is repeated, or in no input", label);
  return labels;
}

void Einsum::Infer(const Operands& in, Results out) const {
  const Labels labels = LabelAxes(in);
  std::map<char, Dim> sizes = SizesOf(labels, in);
  Dims& shape = out[0].shape.emplace();
  for (const char label : labels.output) shape.push_back(sizes[label]);
}

void Einsum::Run(Inputs in, Outputs out) const {
  const Operands operands(in);
  const Labels labels = LabelAxes(operands);
  // The output's axes, then those that are summed over.
  std::string order = labels.output;
  std::map<char, Dim> sizes = SizesOf(labels, operands);
  for (const auto& [label, size] : sizes) {
    if (order.find(label) == std::string::npos) order += label;
  }
  IntList extents;
  for (const char label : order) extents.push_back(sizes[label].number());
  std::vector<IntList> strides(in.size(), IntList(order.size(), 0));
  for (size_t i = 0; i < in.size(); ++i) {
    const Shape own = BroadcastStrides(in[i].shape(), in[i].rank());
    for (size_t axis = 0; axis < own.size(); ++axis) strides[i][order.find(labels.inputs[i][axis])] += own[axis];
  }
  const int64_t summands = ElementCount(extents) / out[0].count();
  const bool is_real = IsFloat(out[0].dtype());
  IntList index(order.size(), 0);
  for (int64_t position = 0; position < out[0].count(); ++position) {
    double real_sum = 0;
    int64_t integer_sum = 0;
    for (int64_t k = 0; k < summands; ++k, NextIndex(index, extents)) {
      double real = 1;
      int64_t integer = 1;
      for (size_t i = 0; i < in.size(); ++i) {
        const int64_t offset = OffsetOf(index, strides[i]);
        is_real ? void(real *= in[i].Real(offset)) : void(integer = WrappingMul(integer, in[i].Integer(offset)));
      }
      real_sum += real;
      integer_sum = WrappingAdd(integer_sum, integer);
    }
    is_real ? out[0].SetReal(position, real_sum) : out[0].SetInteger(position, integer_sum);
  }
}

OpGroup LinearAlgebraOps() { return kLinearAlgebraRows; }

}  // namespace edgeinfer
