#include "kernels/micro/loops/parts.h"
#include "kernels/micro/loops/scalar_math.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

__attribute__((flatten)) void SigmoidOfSum(const float* from_input, float* gates, size_t count) {
  EI_VECTORIZE
  for (size_t i = 0; i < count; ++i) gates[i] = Sigmoid(from_input[i] + gates[i]);
}

// The gates are input, output, forget, candidate.
__attribute__((flatten)) void LstmStep(const float* from_input, float* gates, float* cell, float* hidden, size_t size) {
  SigmoidOfSum(from_input, gates, 3 * size);
  EI_VECTORIZE
  for (size_t i = 0; i < size; ++i) {
    cell[i] = gates[2 * size + i] * cell[i] + gates[i] * Tanh(from_input[3 * size + i] + gates[3 * size + i]);
    hidden[i] = gates[size + i] * Tanh(cell[i]);
  }
}

// The gates are update, reset, candidate.
__attribute__((flatten)) void GruStep(const float* from_input, float* gates, float* hidden, size_t size,
                                      bool resets_candidate) {
  SigmoidOfSum(from_input, gates, resets_candidate ? 2 * size : size);
  for (size_t i = 0; !resets_candidate && i < size; ++i) gates[size + i] = 1;
  EI_VECTORIZE
  for (size_t i = 0; i < size; ++i) {
    const float candidate = Tanh(from_input[2 * size + i] + gates[size + i] * gates[2 * size + i]);
    hidden[i] = candidate + gates[i] * (hidden[i] - candidate);
  }
}

}  // namespace

void AddRecurrentLoops(Loops& loops) {
  loops.lstm_step = LstmStep;
  loops.gru_step = GruStep;
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
