// A kernel is a function of a position in a grid. It has no atomics, and sums in a fixed order. So
// the same code runs on a GPU, on CPU threads and in a plain loop, and gives the same bits whatever
// the order of its threads.
//
// A Launcher runs kernels on one device, each after the one before:
//
//   using Half = ...;                        // both convert explicitly to and from float
//   using BFloat16 = ...;
//   static constexpr int kRowsPerPartial;    // rows that one thread sums in a reduction
//   void operator()(Grid, const Kernel&) const;   // calls kernel(row, column) all over the grid
//   void multiply(const Products&) const;         // matrix products, from a library
//
// A GPU's launcher also runs block kernels, whose threads work together in two phases:
//
//   static constexpr bool kRunsBlocks = true;
//   void operator()(Blocks, const BlockKernel&) const;
//
// Each of a block's kThreadsPerBlock threads calls kernel.gather(block, thread, shared), and once
// all have done so, kernel.combine(block, thread, shared). `shared` is the block's own
// BlockKernel::Shared, and starts as garbage.
#pragma once

#include <type_traits>

#include "compute/device/tensor.h"

#ifdef __CUDACC__
#define DNV2_HOST_DEVICE __host__ __device__
#else
#define DNV2_HOST_DEVICE
#endif

namespace dnv2::kernels {

// The positions at which a kernel runs. Adjacent columns access adjacent memory.
struct Grid {
  int rows = 0;
  int columns = 0;
};

inline constexpr int kThreadsPerBlock = 256;

// Computes result = factor · a · b + keep · result, for each of `count` triples of dense, row-major
// matrices. The arithmetic is full fp32, never TF32.
struct Products {
  struct Operand {
    const float* data = nullptr;
    bool transposed = false;
  };

  int count = 0;
  // After any transposition, a is rows × depth, and b is depth × columns.
  int rows = 0;
  int columns = 0;
  int depth = 0;
  Operand a;
  Operand b;
  float* result = nullptr;
  float factor = 1;
  float keep = 0;  // with 0, the result is not read

  int a_pitch() const { return a.transposed ? rows : depth; }
  int b_pitch() const { return b.transposed ? depth : columns; }
};

struct Blocks {
  int count = 0;
};

template <typename Launcher>
concept RunsBlocks = Launcher::kRunsBlocks;

// Calls `action` with std::type_identity of the C++ type that holds `type`.
template <typename Launcher, typename Action>
void with_element_type(device::DataType type, const Action& action) {
  switch (type) {
    case device::DataType::kFloat32:
      return action(std::type_identity<float>());
    case device::DataType::kFloat16:
      return action(std::type_identity<typename Launcher::Half>());
    case device::DataType::kBFloat16:
      return action(std::type_identity<typename Launcher::BFloat16>());
  }
}

}  // namespace dnv2::kernels
