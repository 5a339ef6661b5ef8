#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <vector>

#include "compute/conformance/fixture.h"

namespace dnv2::conformance {
namespace {

using device::DataType;
using device::MatrixRun;
using Matrix = std::vector<std::vector<double>>;

Matrix transposed(const Matrix& a) {
  Matrix result(a[0].size(), std::vector<double>(a.size()));
  for (std::size_t row = 0; row < a.size(); ++row) {
    for (std::size_t column = 0; column < a[0].size(); ++column)
      result[column][row] = a[row][column];
  }
  return result;
}

Matrix product(const Matrix& a, const Matrix& b) {
  Matrix result(a.size());
  const Matrix columns = transposed(b);
  for (std::size_t row = 0; row < a.size(); ++row) {
    for (const std::vector<double>& column : columns) {
      result[row].push_back(std::inner_product(column.begin(), column.end(), a[row].begin(), 0.0));
    }
  }
  return result;
}

// Muon's iteration as it was published, on the matrix itself and not on its Gram matrix.
Values reference_orthogonalize(Values values, const std::vector<MatrixRun>& runs) {
  for (const MatrixRun& run : runs) {
    const int size = run.rows * run.columns;
    for (int index = 0; index < run.count; ++index) {
      double* data = &values.data[run.offset + index * size];
      const double norm = std::sqrt(std::inner_product(data, data + size, data, 0.0)) + 1e-12;
      Matrix x(run.rows);
      for (int i = 0; i < size; ++i) x[i / run.columns].push_back(data[i] / norm);
      for (int step = 0; step < 5; ++step) {
        const Matrix gram = product(x, transposed(x));
        const Matrix once = product(gram, x);
        const Matrix twice = product(gram, once);
        for (int row = 0; row < run.rows; ++row) {
          for (int c = 0; c < run.columns; ++c) {
            x[row][c] = 3.4445 * x[row][c] - 4.775 * once[row][c] + 2.0315 * twice[row][c];
          }
        }
      }
      for (int i = 0; i < size; ++i) data[i] = run.scale * x[i / run.columns][i % run.columns];
    }
  }
  return values;
}

class Orthogonalizing : public Fixture {
 protected:
  void check(const Values& values, const std::vector<MatrixRun>& runs, double error) {
    const device::Orthogonalize op{runs, floats(values), output_floats(values.shape.channels)};
    run(op);
    EXPECT_TRUE(is_close(read(op.output), reference_orthogonalize(values, runs), DataType::kFloat32,
                         error));
  }

  Values draw(int count, double largest = 1) {
    return random_values(random(), vector_shape(count), DataType::kFloat32, -largest, largest);
  }
};

TEST_P(Orthogonalizing, WideSquareAndTallMatricesOfAnyMagnitude) {
  const std::vector<MatrixRun> runs = {
      {0, 2, 8, 72, 1.5F}, {1152, 3, 8, 8, 0.5F}, {1344, 2, 24, 8}};
  for (const double largest : {1.0, 1e-7, 1e6}) check(draw(1728, largest), runs, 1e-4);
}

TEST_P(Orthogonalizing, MoreRowsThanOneThreadTakes) {
  check(draw(2 * 136 * 8), {{0, 2, 136, 8}}, 1e-4);
}

// A gradient from few pixels has a low rank. That is the worst case for rounding errors, which the
// iteration enlarges 3.4445¹⁰ times in the directions where the matrix is 0.
TEST_P(Orthogonalizing, AMatrixOfRankOneStaysSo) {
  const Values rows = draw(32);
  const Values columns = draw(96);
  Values values(vector_shape(32 * 96));
  for (int i = 0; i < 32 * 96; ++i) {
    values.data[i] = round_to(DataType::kFloat32, rows.data[i / 96] * columns.data[i % 96]);
  }
  check(values, {{0, 1, 32, 96}}, 1e-3);
}

TEST_P(Orthogonalizing, ZerosStayZeros) {
  Values values = draw(2 * 8 * 16);
  // The first matrix has two rows of padding, and the second is all zeros.
  std::fill(values.data.begin() + 6 * 16, values.data.end(), 0);
  const device::Orthogonalize op{{{0, 2, 8, 16}}, floats(values), output_floats(2 * 8 * 16)};
  run(op);
  const Values got = read(op.output);
  EXPECT_EQ(std::count(got.data.begin() + 6 * 16, got.data.end(), 0), 10 * 16);
}

DNV2_RUN_ON_EVERY_SUBJECT(Orthogonalizing);

}  // namespace
}  // namespace dnv2::conformance
