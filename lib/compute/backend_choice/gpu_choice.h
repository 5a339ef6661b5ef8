// Assigns a GPU to each rank on a host. GPU indices count within CUDA_VISIBLE_DEVICES.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace dnv2::backend_choice {

// Throws an InputError that lists the visible GPUs if `gpu_index` is out of range.
void check_gpu_index(int gpu_index, std::span<const std::string> visible);

// Returns a rank's GPU index. Ranks take the `chosen` indices in ascending order or, if none are
// chosen, the first GPUs. If a scheduler shows each rank only its own GPU, the rank takes that.
int gpu_of_rank(int local_rank, std::vector<int> chosen, std::span<const std::string> visible);

// Throws InputError unless each of the `ranks` that the launcher starts would get its own GPU.
void check_gpus_suffice(int ranks, const std::vector<int>& chosen,
                        std::span<const std::string> visible);

}  // namespace dnv2::backend_choice
