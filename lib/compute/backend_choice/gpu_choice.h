// Which GPU each rank of a host takes. Indices count within CUDA_VISIBLE_DEVICES.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace dnv2::backend_choice {

// Throws InputError, listing the visible GPUs, unless the index is one of theirs.
void check_gpu_index(int gpu_index, std::span<const std::string> visible);

// The ranks take the `chosen` indices in ascending order or, with none chosen, the first GPUs.
// Where a scheduler shows each rank only its own GPU, each takes that one.
int gpu_of_rank(int local_rank, std::vector<int> chosen, std::span<const std::string> visible);

// For the launcher: throws InputError unless each of its ranks would get a GPU to itself.
void check_gpus_suffice(int ranks, const std::vector<int>& chosen,
                        std::span<const std::string> visible);

}  // namespace dnv2::backend_choice
