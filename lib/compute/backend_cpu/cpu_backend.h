#pragma once

#include <memory>

#include "compute/device/backend.h"

namespace dnv2::backend_cpu {

// Convolutions from oneDNN or on its matrix products, and our own kernels on OpenMP threads.
// Operations have finished when their call returns, and for a given number of threads they always
// give the same bits.
std::unique_ptr<device::Backend> create_backend(const device::BackendOptions& options);

}  // namespace dnv2::backend_cpu
