// Muon's Newton-Schulz iteration (Jordan et al., 2024). With X divided by its norm, it repeats
//
//   X ← P·X,   where P = a·I + b·A + c·A² and A = X·Xᵀ.
//
// A kernel's X is up to nine times as wide as it is high, so we iterate on the small square
// matrices instead: A ← P·A·P, and Q ← P·Q, and only at the end form Q·X. That takes about a third
// of the arithmetic. It also amplifies rounding errors, which is why the products must be fp32.
#pragma once

#include <cmath>
#include <cstddef>
#include <utility>

#include "compute/device/operations.h"
#include "compute/kernels/launch.h"

namespace dnv2::kernels {

// Square matrices, one after another. Kernels see them as one grid of count · side rows.
struct Squares {
  int count = 0;
  int side = 0;

  std::size_t values() const { return std::size_t{1} * count * side * side; }
  Grid grid() const { return {count * side, side}; }
  DNV2_HOST_DEVICE std::size_t at(int row, int column) const {
    return static_cast<std::size_t>(row) * side + column;
  }
  DNV2_HOST_DEVICE float identity_at(int row, int column) const {
    return row % side == column ? 1.0F : 0.0F;
  }
  Products product(const float* a, const float* b, float* result, float factor = 1,
                   float keep = 0) const {
    return {count, side, side, side, {a}, {b}, result, factor, keep};
  }
};

// Computes 1 / ‖X‖, since the trace of X·Xᵀ is ‖X‖².
struct InverseNormKernel {
  Squares squares;
  const float* gram;
  float* inverse_norms;

  DNV2_HOST_DEVICE void operator()(int /*row*/, int matrix) const {
    constexpr float kLeastNorm = 1e-12F;
    float trace = 0;
    for (int i = 0; i < squares.side; ++i) trace += gram[squares.at(matrix * squares.side + i, i)];
    inverse_norms[matrix] = 1 / (std::sqrt(trace) + kLeastNorm);
  }
};

// Starts the iteration as if X had been divided by its norm.
struct NormalizeGramKernel {
  Squares squares;
  const float* inverse_norms;
  float* gram;
  float* transform;

  DNV2_HOST_DEVICE void operator()(int row, int column) const {
    const float inverse_norm = inverse_norms[row / squares.side];
    gram[squares.at(row, column)] *= inverse_norm * inverse_norm;
    transform[squares.at(row, column)] = inverse_norm * squares.identity_at(row, column);
  }
};

inline constexpr int kNewtonSchulzSteps = 5;
inline constexpr float kNewtonSchulzA = 3.4445F;
inline constexpr float kNewtonSchulzB = -4.775F;
inline constexpr float kNewtonSchulzC = 2.0315F;

// Writes a·I + b·A. A matrix product adds the last term of P.
struct LinearTermsKernel {
  Squares squares;
  const float* gram;
  float* polynomial;

  DNV2_HOST_DEVICE void operator()(int row, int column) const {
    polynomial[squares.at(row, column)] = kNewtonSchulzA * squares.identity_at(row, column) +
                                          kNewtonSchulzB * gram[squares.at(row, column)];
  }
};

inline Squares squares_of(const device::Orthogonalize& op) {
  Squares squares{.side = op.runs.front().shorter_side()};
  for (const device::MatrixRun& matrices : op.runs) squares.count += matrices.count;
  return squares;
}

// Calls `action` with each run, whether its matrices are tall, and the offset of its squares. A
// tall matrix is treated as its transpose.
template <typename Action>
void for_each_run(const device::Orthogonalize& op, const Action& action) {
  std::size_t offset = 0;
  for (const device::MatrixRun& matrices : op.runs) {
    action(matrices, matrices.rows > matrices.columns, offset);
    offset += Squares{matrices.count, matrices.shorter_side()}.values();
  }
}

// The scratch memory holds A, P, Q, a spare set of squares, and the inverse norms.
template <typename Launcher>
std::size_t scratch_bytes(const device::Orthogonalize& op) {
  const Squares squares = squares_of(op);
  return sizeof(float) * (4 * squares.values() + squares.count);
}

template <typename Launcher>
void run(const Launcher& launch, const device::Orthogonalize& op, std::byte* scratch) {
  const Squares squares = squares_of(op);
  const int side = squares.side;
  auto* gram = reinterpret_cast<float*>(scratch);
  float* polynomial = gram + squares.values();
  float* transform = polynomial + squares.values();
  float* spare = transform + squares.values();
  float* inverse_norms = spare + squares.values();

  for_each_run(op, [&](const device::MatrixRun& matrices, bool is_tall, std::size_t offset) {
    const float* x = op.input + matrices.offset;
    launch.multiply({matrices.count,
                     side,
                     side,
                     std::max(matrices.rows, matrices.columns),
                     {x, is_tall},
                     {x, !is_tall},
                     gram + offset});
  });
  launch(Grid{1, squares.count}, InverseNormKernel{squares, gram, inverse_norms});
  launch(squares.grid(), NormalizeGramKernel{squares, inverse_norms, gram, transform});

  for (int step = 1; step <= kNewtonSchulzSteps; ++step) {
    launch(squares.grid(), LinearTermsKernel{squares, gram, polynomial});
    launch.multiply(squares.product(gram, gram, polynomial, kNewtonSchulzC, /*keep=*/1));
    launch.multiply(squares.product(polynomial, transform, spare));
    std::swap(transform, spare);
    if (step == kNewtonSchulzSteps) break;
    launch.multiply(squares.product(polynomial, gram, spare));
    launch.multiply(squares.product(spare, polynomial, gram));
  }

  for_each_run(op, [&](const device::MatrixRun& matrices, bool is_tall, std::size_t offset) {
    const Products::Operand x{op.input + matrices.offset};
    const Products::Operand q{transform + offset, is_tall};
    launch.multiply({matrices.count, matrices.rows, matrices.columns, side, is_tall ? x : q,
                     is_tall ? q : x, op.output + matrices.offset, matrices.scale});
  });
}

}  // namespace dnv2::kernels
