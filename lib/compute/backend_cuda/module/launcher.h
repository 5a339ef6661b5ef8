// Launches our own kernels on the GPU. Only launcher.cu needs nvcc.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "compute/device/operations.h"

namespace dnv2::backend_cuda {

using KernelOperation = device::KernelOperationOr<>;

std::size_t scratch_bytes(const KernelOperation& operation);

void launch(const KernelOperation& operation, std::byte* scratch, cudaStream_t stream);

}  // namespace dnv2::backend_cuda
