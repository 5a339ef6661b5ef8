#include "compute/runtime/memory_plan.h"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

#include "base/geometry.h"

namespace dnv2::runtime {

// Places the largest tensors first, each in the lowest gap between those alive at the same time.
MemoryPlan plan_memory(std::span<const Lifetime> lifetimes) {
  constexpr std::size_t kAlignment = 256;
  std::vector<std::size_t> order(lifetimes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t i) { return lifetimes[i].bytes; });

  MemoryPlan plan{.offsets = std::vector<std::size_t>(lifetimes.size())};
  std::multimap<std::size_t, Lifetime> placed;  // the tensors placed so far, keyed by offset
  for (const std::size_t index : order) {
    const Lifetime& tensor = lifetimes[index];
    std::size_t offset = 0;
    for (const auto& [start, other] : placed) {
      if (other.last < tensor.first || tensor.last < other.first) continue;
      if (offset + tensor.bytes <= start) break;
      offset = std::max(offset, round_up(start + other.bytes, kAlignment));
    }
    placed.emplace(offset, tensor);
    plan.offsets[index] = offset;
    plan.bytes = std::max(plan.bytes, offset + tensor.bytes);
  }
  return plan;
}

}  // namespace dnv2::runtime
