// Sums in a fixed order: a kernel writes a table of partial sums, fold() shortens the table, and
// the kernel that needs a total adds the few rows that are left.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "base/geometry.h"
#include "compute/kernels/launch.h"

namespace dnv2::kernels {

inline constexpr int kFanIn = 32;

// Returns the larger of two values, or NaN if either is NaN.
template <typename T>
DNV2_HOST_DEVICE inline T larger(T a, T b) {
  return a > b || std::isnan(a) ? a : b;
}

// A table of partial sums, in double so that a variance from sums of squares does not cancel.
struct Partials {
  double* data = nullptr;
  int rows = 0;
  int columns = 0;

  // Returns the scratch memory needed to hold this table and to fold it.
  constexpr std::size_t bytes() const {
    const std::size_t table = sizeof(double) * rows * columns;
    if (rows <= kFanIn) return table;
    return table + Partials{nullptr, divide_up(rows, kFanIn), columns}.bytes();
  }

  DNV2_HOST_DEVICE double& at(int row, int column) const {
    return data[static_cast<std::size_t>(row) * columns + column];
  }

  DNV2_HOST_DEVICE double sum(int column, int first_row, int end_row) const {
    double result = 0;
    for (int row = first_row; row < end_row; ++row) result += at(row, column);
    return result;
  }

  DNV2_HOST_DEVICE double total(int column) const { return sum(column, 0, rows); }
};

struct FoldKernel {
  Partials from;
  Partials to;

  DNV2_HOST_DEVICE void operator()(int row, int column) const {
    to.at(row, column) = from.sum(column, row * kFanIn, std::min((row + 1) * kFanIn, from.rows));
  }
};

// Returns a table with the same column totals and at most kFanIn rows. A different `Fold` kernel
// gives a different reduction, such as the maximum.
template <typename Fold = FoldKernel, typename Launcher>
Partials fold(const Launcher& launch, Partials table) {
  while (table.rows > kFanIn) {
    const Partials shorter{&table.at(table.rows, 0), divide_up(table.rows, kFanIn), table.columns};
    launch(Grid{shorter.rows, shorter.columns}, Fold{table, shorter});
    table = shorter;
  }
  return table;
}

template <typename T>
struct TotalsKernel {
  Partials table;
  float factor;
  T* totals;

  DNV2_HOST_DEVICE void operator()(int /*row*/, int column) const {
    totals[column] = static_cast<T>(static_cast<float>(factor * table.total(column)));
  }
};

// Writes each column's total, times `factor`, to an array of T.
template <typename T, typename Launcher>
void store_totals(const Launcher& launch, const Partials& table, float factor, void* totals) {
  launch(Grid{1, table.columns},
         TotalsKernel<T>{fold(launch, table), factor, static_cast<T*>(totals)});
}

// The range of rows that one thread sums into row `index` of a table of partial sums.
struct RowRange {
  int begin;
  int end;

  DNV2_HOST_DEVICE RowRange(int index, int rows_per_partial, int rows)
      : begin(index * rows_per_partial), end(std::min(begin + rows_per_partial, rows)) {}
};

}  // namespace dnv2::kernels
