// What the readers of every layout share.
#pragma once

#include <cmath>

#include "pipeline/answers/detectors/candidates.h"

namespace edgeinfer {

// Room for the rounding of float16 and quantized models.
inline constexpr double kScoreSlack = 0.05;

// An output seen with a row per box.
struct Rows {
  const NamedTensor& output;
  int64_t count;
  int64_t width;
  bool transposed;

  double at(int64_t row, int64_t column) const {
    const int64_t i = transposed ? column * count + row : row * width + column;
    return output.tensor.dtype() == DType::kFloat32 ? output.tensor.data<float>()[i] : output.tensor.Real(i);
  }

  // Fails unless it lies between 0 and 1.
  double Score(int64_t row, int64_t column) const;
  // The best of `classes` scores, which start at the column `first`.
  Candidate Best(int64_t row, int64_t first, int64_t classes) const;
  // Whether these columns of every row lie between 0 and 1.
  bool AreScores(int64_t first, int64_t columns) const;
  // Whether these columns of every row sum to 1.
  bool SumToOne(int64_t first, int64_t columns) const;

  Rectangle Corners(int64_t row) const { return {at(row, 0), at(row, 1), at(row, 2), at(row, 3)}; }
  Rectangle AroundCentre(int64_t row) const;
};

Rectangle AroundCentre(double x, double y, double width, double height);

// [rows, columns], perhaps after an axis of 1.
bool IsMatrix(const Tensor& tensor);
inline int64_t FromEnd(const Tensor& tensor, size_t back) { return tensor.dim(tensor.rank() - back); }
Rows RowsOf(const NamedTensor& output, bool transposed);

bool NameHas(const NamedTensor& output, std::initializer_list<std::string_view> words);

// Fails if the recipe has labels, but not as many as `output` has classes.
Labels NamesFor(const Recipe& recipe, int64_t classes, const NamedTensor& output);

// A recipe of version 1 that leaves the layout open chooses only among the plain ones.
inline bool ChoosesAnyLayout(const Recipe& recipe) { return recipe.decode == Decoding::kBoxes && recipe.version > 1; }

inline double Sigmoid(double logit) { return 1 / (1 + std::exp(-logit)); }

}  // namespace edgeinfer
