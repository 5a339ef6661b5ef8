#pragma once

#include <memory>

#include "compute/device/backend.h"

namespace dnv2::backend_cpu {

// Creates the CPU backend: oneDNN for convolutions, and our own kernels on OpenMP threads. An
// operation has finished when its call returns. For a given number of threads, results are
// reproducible bit for bit.
std::unique_ptr<device::Backend> create_backend(const device::BackendOptions& options);

}  // namespace dnv2::backend_cpu
