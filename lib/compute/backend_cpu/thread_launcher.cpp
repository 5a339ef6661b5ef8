#include "compute/backend_cpu/thread_launcher.h"

#include <oneapi/dnnl/dnnl.h>

#include <algorithm>
#include <new>

#include "base/geometry.h"

namespace dnv2::backend_cpu {

// Each thread multiplies whole bands of rows. Left to itself, oneDNN would divide the work by the
// number of threads, and ranks with different numbers would round differently.
void ThreadLauncher::multiply(const kernels::Products& products) {
  constexpr int kBand = 128;
  const auto& [count, rows, columns, depth, a, b, result, factor, keep] = products;
  const int bands = divide_up(rows, kBand);
  const auto multiply_band = [&](std::size_t matrix, std::size_t first) {
    const float* left = a.data + matrix * rows * depth + first * (a.transposed ? 1 : depth);
    return dnnl_sgemm(a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N',
                      std::min<int>(kBand, rows - first), columns, depth, factor, left,
                      products.a_pitch(), b.data + matrix * depth * columns, products.b_pitch(),
                      keep, result + (matrix * rows + first) * columns, columns);
  };
  const int tasks = count * bands;
  bool failed = false;
#pragma omp parallel for schedule(dynamic) reduction(|| : failed)
  for (int task = 0; task < tasks; ++task) {
    failed |= multiply_band(task / bands, task % bands * kBand) != dnnl_success;
  }
  if (failed) throw std::bad_alloc();  // with valid arguments, only oneDNN's allocation can fail
}

}  // namespace dnv2::backend_cpu
