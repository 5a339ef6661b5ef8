// Our own kernels on the GPU. Only launcher.cu needs nvcc.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <variant>

#include "device/operations.h"

namespace dnv2::backend_cuda {

using KernelOperation =
    std::variant<device::NormForward, device::NormBackward, device::PoolForward,
                 device::PoolBackward, device::Convert, device::Quantize, device::QuantizeWeights,
                 device::OfferValues, device::TakeMaxima, device::Warp, device::Loss,
                 device::QualityLoss, device::Carry, device::Probe, device::Update>;

std::size_t scratch_bytes(const KernelOperation& operation);

void launch(const KernelOperation& operation, std::byte* scratch, cudaStream_t stream);

}  // namespace dnv2::backend_cuda
