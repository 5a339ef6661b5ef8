#pragma once

#include <memory>

#include "compute/backend_cuda/entry_point.h"
#include "compute/device/backend.h"

namespace dnv2::backend_cuda {

// Creates the CUDA backend. Makes its GPU current on the calling thread, and touches no other.
std::unique_ptr<device::Backend> create_backend(const device::BackendOptions& options,
                                                FindLibrary find_library);

}  // namespace dnv2::backend_cuda
