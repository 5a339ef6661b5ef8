// Launches our own kernels on the GPU. Only launcher.cu needs nvcc.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>

#include "compute/device/operations.h"
#include "compute/kernels/launch.h"

namespace dnv2::backend_cuda {

using KernelOperation = device::KernelOperationOr<>;
using Multiply = std::function<void(const kernels::Products&)>;

std::size_t scratch_bytes(const KernelOperation& operation);

// `multiply` must queue matrix products on the same stream. Only Orthogonalize needs it.
void launch(const KernelOperation& operation, std::byte* scratch, cudaStream_t stream,
            const Multiply& multiply = nullptr);

}  // namespace dnv2::backend_cuda
