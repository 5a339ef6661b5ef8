// Maps a kernel's grid to GPU threads. The tests run the same threads on the host.
#pragma once

#include <cstdint>

#include "base/geometry.h"
#include "compute/kernels/launch.h"

namespace dnv2::backend_cuda {

using kernels::kThreadsPerBlock;

// The constants shared by the real GPU launcher and its imitations (see kernels/launch.h).
struct GpuLauncherTraits {
  static constexpr bool kRunsBlocks = true;
  // Few rows per partial sum keep many GPU threads busy, but a reduction takes a pass or two more.
  static constexpr int kRowsPerPartial = 32;
};

inline std::uint64_t thread_count(kernels::Grid grid) {
  return static_cast<std::uint64_t>(grid.rows) * grid.columns;
}

inline unsigned block_count(kernels::Grid grid) {
  return static_cast<unsigned>(divide_up<std::uint64_t>(thread_count(grid), kThreadsPerBlock));
}

// Runs one GPU thread. Adjacent threads take adjacent columns, which are contiguous in memory.
template <typename Kernel>
DNV2_HOST_DEVICE void run_thread(kernels::Grid grid, const Kernel& kernel, unsigned thread) {
  const auto columns = static_cast<unsigned>(grid.columns);
  const unsigned row = thread / columns;
  if (row >= static_cast<unsigned>(grid.rows)) return;
  kernel(static_cast<int>(row), static_cast<int>(thread % columns));
}

}  // namespace dnv2::backend_cuda
