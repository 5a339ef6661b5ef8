// The transforms of Winograd's F(4x4, 3x3), on tiles that hold a group of channels in each cell.
//
// A 4x4 tile of a convolution is  O [(F f F') * (I i I')] O',  for the 3x3 filter f and the 6x6
// tile of input i, where * multiplies cell by cell: 36 multiplications in place of 144.
#pragma once

#include <array>
#include <cstddef>

#include "compute/kernels/lanes.h"

namespace dnv2::backend_cpu::winograd {

inline constexpr int kFilterSide = 3;
inline constexpr int kOutputSide = 4;
inline constexpr int kInputSide = kOutputSide + kFilterSide - 1;
inline constexpr int kCells = kInputSide * kInputSide;

template <typename T, std::size_t kRows, std::size_t kColumns = kRows>
using Table = std::array<std::array<T, kColumns>, kRows>;

// Winograd's method interpolates at the points 0, ±a, ±b and infinity. These values of a and b give
// a third of the rounding error of the usual 1 and 2.
inline constexpr float kA = 0.625F;
inline constexpr float kB = 1.5F;
inline constexpr float kAA = kA * kA;
inline constexpr float kBB = kB * kB;

inline constexpr Table<float, 6> kInput = {{{kAA * kBB, 0, -(kAA + kBB), 0, 1, 0},
                                            {0, -kA * kBB, -kBB, kA, 1, 0},
                                            {0, kA * kBB, -kBB, -kA, 1, 0},
                                            {0, -kB * kAA, -kAA, kB, 1, 0},
                                            {0, kB * kAA, -kAA, -kB, 1, 0},
                                            {0, kAA * kBB, 0, -(kAA + kBB), 0, 1}}};

constexpr std::array<float, 3> filter_row(float point, float divisor) {
  return {1 / divisor, point / divisor, point * point / divisor};
}

inline constexpr float kDivisorA = 2 * kAA * (kAA - kBB);
inline constexpr float kDivisorB = 2 * kBB * (kBB - kAA);
inline constexpr Table<float, 6, 3> kFilter = {
    filter_row(0, kAA* kBB),   filter_row(kA, kDivisorA),  filter_row(-kA, kDivisorA),
    filter_row(kB, kDivisorB), filter_row(-kB, kDivisorB), {0, 0, 1}};

inline constexpr Table<float, 4, 6> kOutput = {{{1, 1, 1, 1, 1, 0},
                                                {0, kA, -kA, kB, -kB, 0},
                                                {0, kAA, kAA, kBB, kBB, 0},
                                                {0, kA * kAA, -kA * kAA, kB * kBB, -kB * kBB, 1}}};

template <std::size_t kRows, std::size_t kColumns>
constexpr Table<float, kColumns, kRows> transposed(const Table<float, kRows, kColumns>& matrix) {
  Table<float, kColumns, kRows> result{};
  for (std::size_t row = 0; row < kRows; ++row) {
    for (std::size_t column = 0; column < kColumns; ++column) {
      result[column][row] = matrix[row][column];
    }
  }
  return result;
}

// The gradient of a linear transform uses the transposed matrix.
inline constexpr auto kOutputGradient = transposed(kOutput);
inline constexpr auto kFilterGradient = transposed(kFilter);

// Calls write(i, Σ matrix[i][j] · read(j)) for each i. Unrolling makes zeros and ones free.
template <const auto& kMatrix>
void multiply(const auto& read, const auto& write) {
  constexpr std::size_t kColumns = kMatrix[0].size();
  std::array<kernels::Lanes, kColumns> vector;
#pragma GCC unroll 6
  for (std::size_t j = 0; j < kColumns; ++j) vector[j] = read(j);
#pragma GCC unroll 6
  for (std::size_t i = 0; i < kMatrix.size(); ++i) {
    kernels::Lanes sum{};
#pragma GCC unroll 6
    for (std::size_t j = 0; j < kColumns; ++j) {
      if (kMatrix[i][j] != 0) sum = sum + kMatrix[i][j] * vector[j];
    }
    write(i, sum);
  }
}

// Computes M t M', reading t with read(row, column) and calling write(row, column, value).
template <const auto& kMatrix>
void transform(const auto& read, const auto& write) {
  constexpr int kFrom = kMatrix[0].size();
  constexpr int kTo = kMatrix.size();
  Table<kernels::Lanes, kFrom, kTo> half;
  for (int row = 0; row < kFrom; ++row) {
    multiply<kMatrix>([&](int column) { return read(row, column); },
                      [&](int column, const kernels::Lanes& value) { half[row][column] = value; });
  }
  for (int column = 0; column < kTo; ++column) {
    multiply<kMatrix>([&](int row) { return half[row][column]; },
                      [&](int row, const kernels::Lanes& value) { write(row, column, value); });
  }
}

}  // namespace dnv2::backend_cpu::winograd
