#pragma once

#include <memory>

#include "compute/backend_cuda/entry_point.h"
#include "compute/device/backend.h"

namespace dnv2::backend_cuda {

// Makes the chosen GPU the calling thread's current one, and touches no other.
std::unique_ptr<device::Backend> create_backend(const device::BackendOptions& options,
                                                FindLibrary find_library);

}  // namespace dnv2::backend_cuda
