// Chooses and opens a backend. Only top-level code calls this; libraries are passed a backend.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compute/device/backend.h"

namespace dnv2::backend_choice {

enum class Choice {
  kAuto,
  kGpu,   // requires a real GPU
  kCuda,  // like kGpu, but an environment variable can select the tests' fake GPU
  kCpu,
};

// Opens the chosen backend. If no GPU is usable, kAuto warns and falls back to the CPU, while kGpu
// and kCuda throw. All three throw if gpu_index is out of range or a usable GPU fails to open.
std::unique_ptr<device::Backend> open_backend(Choice choice, const device::BackendOptions& options);

// Returns the reason why no GPU is available, or nullopt if one is.
std::optional<std::string> why_no_gpu(Choice choice);

// Returns the names of the GPUs visible under CUDA_VISIBLE_DEVICES. Creates no CUDA context.
std::vector<std::string> visible_gpus(Choice choice);

// Returns a planner that estimates a program's GPU memory and work, even without a GPU.
const device::Planner& gpu_planner();

// Returns a few lines of text that describe each backend, its libraries and its hardware.
std::string describe_backends();

}  // namespace dnv2::backend_choice
