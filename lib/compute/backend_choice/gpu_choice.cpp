#include "compute/backend_choice/gpu_choice.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace dnv2::backend_choice {

void check_gpu_index(int gpu_index, std::span<const std::string> visible) {
  if (gpu_index >= 0 && std::cmp_less(gpu_index, visible.size())) return;
  std::vector<std::string> listed;
  listed.reserve(visible.size());
  for (const std::string& name : visible) {
    listed.push_back(fmt::format("{} ({})", listed.size(), name));
  }
  throw InputError("there is no GPU {}; the visible GPUs are {}", gpu_index,
                   fmt::join(listed, ", "));
}

int gpu_of_rank(int local_rank, std::vector<int> chosen, std::span<const std::string> visible) {
  if (chosen.empty() && visible.size() == 1) return 0;
  if (!chosen.empty() && std::cmp_greater_equal(local_rank, chosen.size())) {
    throw InputError("--gpu_index names {} GPUs, and this host has more ranks than that",
                     chosen.size());
  }
  std::ranges::sort(chosen);
  const int index = chosen.empty() ? local_rank : chosen[local_rank];
  check_gpu_index(index, visible);
  return index;
}

void check_gpus_suffice(int ranks, const std::vector<int>& chosen,
                        std::span<const std::string> visible) {
  if (chosen.empty()) check_gpu_index(ranks - 1, visible);
  for (int rank = 0; rank < ranks; ++rank) gpu_of_rank(rank, chosen, visible);
}

}  // namespace dnv2::backend_choice
