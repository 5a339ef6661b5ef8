// Runs our kernels on OpenMP threads, with AVX2 and FMA if the CPU has them.
#pragma once

#include <omp.h>

#include <cstdint>

#include "compute/kernels/bfloat16.h"
#include "compute/kernels/launch.h"

namespace dnv2::backend_cpu {

// The kernel is taken by value: its fields then cannot alias what it writes, and stay in registers.
template <typename Kernel>
[[gnu::flatten]] void run_rows(Kernel kernel, int begin, int end, int columns) {
  for (int row = begin; row < end; ++row) {
    for (int column = 0; column < columns; ++column) kernel(row, column);
  }
}

// An AVX2 register holds a group of channels. AVX-512 would not help: the kernels are memory-bound.
template <typename Kernel>
[[gnu::flatten, gnu::target("avx2,fma")]] void run_rows_avx2(Kernel kernel, int begin, int end,
                                                             int columns) {
  run_rows(kernel, begin, end, columns);
}

class ThreadLauncher {
 public:
  using Half = _Float16;
  using BFloat16 = kernels::BFloat16;
  // Rows per partial sum: few enough to stay in cache while each group of channels reads them.
  static constexpr int kRowsPerPartial = 32;

  template <typename Kernel>
  void operator()(kernels::Grid grid, const Kernel& kernel) const {
    const auto run = has_avx2_ ? run_rows_avx2<Kernel> : run_rows<Kernel>;
#pragma omp parallel if (grid.rows > 1)
    {
      const std::int64_t rows = grid.rows;
      const int thread = omp_get_thread_num();
      const int threads = omp_get_num_threads();
      run(kernel, rows * thread / threads, rows * (thread + 1) / threads, grid.columns);
    }
  }

  static void multiply(const kernels::Products& products);

 private:
  bool has_avx2_ = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
};

}  // namespace dnv2::backend_cpu
