// Packs tensors into one block of memory, sharing it among those that are never alive together.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace dnv2::runtime {

// A tensor is alive from its first use to its last, both included.
struct Lifetime {
  std::size_t bytes = 0;
  int first = 0;
  int last = 0;
};

struct MemoryPlan {
  std::vector<std::size_t> offsets;  // each tensor's offset in the block, aligned to 256 bytes
  std::size_t bytes = 0;
};

MemoryPlan plan_memory(std::span<const Lifetime> lifetimes);

}  // namespace dnv2::runtime
