// Chooses a backend. Only programs do; the libraries are handed one.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compute/device/backend.h"

namespace dnv2::backend_choice {

enum class Choice {
  kAuto,
  kGpu,   // a real one
  kCuda,  // the same, or the tests' stand-in GPU if the environment asks for it
  kCpu,
};

// kAuto takes CUDA or, if the GPU cannot be used, the CPU with a warning that says why. With kGpu
// or kCuda that is an Error. So, with any of them, is a gpu_index out of range, or a usable GPU
// that then fails.
std::unique_ptr<device::Backend> open_backend(Choice choice, const device::BackendOptions& options);

// Why there is no GPU to be had, if there is none.
std::optional<std::string> why_no_gpu(Choice choice);

// The names of the GPUs that CUDA_VISIBLE_DEVICES leaves. It creates no context.
std::vector<std::string> visible_gpus(Choice choice);

// For counting what a program would ask of a GPU, on any machine.
const device::Planner& gpu_planner();

// Some lines on each backend, its libraries and its hardware.
std::string describe_backends();

}  // namespace dnv2::backend_choice
